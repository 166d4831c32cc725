"""The flags of `python -m experiments.tables`."""

from dataclasses import dataclass
from pathlib import Path

from common.cli.options import option, repeated


@dataclass(frozen=True)
class Options:
    row: tuple[str, ...] = repeated("NAME=FOLDER: adds a row of your own fused images.")
    models: tuple[str, ...] = option(("paper", "plus"), "paper, plus or run folders.")
    only: tuple[str, ...] = option((), "Leave out every built-in row but these.")
    metrics: str = option("", "cddfuse, tang or other metrics, in place of the table's own.")
    against: str = option("", "The row that every other is put to a paired test against.")
    data: str = option("", "A folder of your own pairs, in place of one table's data set.")
    export_pairs: str = option("", "Write the tables' source pairs to this folder, and stop.")
    retrain: bool = option(False, "Train every network afresh; paper takes the paper's flag file.")
    train_flag: tuple[str, ...] = repeated("A flag for every such training.")
    seeds: int = option(
        0, "How often --retrain trains each row of Table 6; 0 is thrice.", minimum=0
    )
    timed_pairs: int = option(5, "The most pairs of each set that Table 7 times.", minimum=1)
    output_dir: str = option(
        "", "Where the tables go: experiments/results, or outputs/tables if a flag changes them."
    )
    work_dir: str = option("outputs", "Where the cache, the figures and retrained runs go.")

    @property
    def destination(self) -> Path:
        """Only the tables as we publish them replace the published ones."""
        if self.output_dir:
            return Path(self.output_dir)
        if self == Options(work_dir=self.work_dir):
            return Path(__file__).parent.parent / "results"
        return Path(self.work_dir, "tables")
