"""What both jobs share. Every command and public module imports this package first."""

import os

__version__ = "0.2.0"

# Unless this is set before they load, ONNX Runtime's official builds store a device identifier in
# the home folder and send usage events.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
