"""Exports a run's best weights to the ONNX graph that fusing uses.

Example: python -m mjgan.export runs/mjgan_short
"""

from common.cli import entry, options
from common.training import command
from mjgan.settings import Settings

if __name__ == "__main__":
    entry.run(options.NoOptions, lambda _, folders: command.export(Settings, folders), __doc__)
