"""Trains a multi-focus model, or resumes it, and exports its ONNX graph.

Example: python -m msgan.train --flagfile=experiments/flags/msgan_short.flags
"""

from common.cli import entry
from common.training import command, resume
from msgan.settings import Settings

if __name__ == "__main__":
    entry.run(Settings, command.train, __doc__, defaults=resume.tuning_defaults)
