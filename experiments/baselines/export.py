"""Exports a baseline's best weights to the ONNX graph that the tables use.

Example: python -m experiments.baselines.export runs/densefuse
"""

from common.cli import entry, options
from common.training import command
from experiments.baselines.settings import Settings

if __name__ == "__main__":
    entry.run(options.NoOptions, lambda _, folders: command.export(Settings, folders), __doc__)
