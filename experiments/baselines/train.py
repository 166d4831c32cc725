"""Trains a learned baseline, or resumes it, and exports its ONNX graph.

Example: python -m experiments.baselines.train --flagfile=experiments/flags/densefuse.flags
"""

from common.cli import entry
from common.training import command, resume
from experiments.baselines.settings import Settings

if __name__ == "__main__":
    entry.run(Settings, command.train, __doc__, defaults=resume.tuning_defaults)
