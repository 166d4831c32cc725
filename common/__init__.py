"""What both jobs share. Every command and public module imports this package first."""

import os

from common import hardware

__version__ = "0.2.0"

# Unless this is set before they load, ONNX Runtime's official builds store a device identifier in
# the home folder and send usage events.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# NumPy's OpenBLAS would start a thread for each of the host's cores, whatever the CPU quota.
if hardware.is_limited():
    os.environ.setdefault("OPENBLAS_NUM_THREADS", str(hardware.cores()))
