"""Trains an infrared and visible model, or resumes it, and exports its ONNX graph.

Example: python -m mjgan.train --flagfile=experiments/flags/mjgan_short.flags
"""

from common.cli import entry
from common.training import command, resume
from mjgan.settings import Settings

if __name__ == "__main__":
    entry.run(Settings, command.train, __doc__, defaults=resume.tuning_defaults)
