"""Builds the papers' tables from images that it fuses and scores.

docs/research/tables.md is the manual.

Name any of these, or none for all:
  mjgan_table1 (TNO), mjgan_table2 (OSU), mjgan_table3 (RoadScene), mjgan_table4 (MSRS by day),
  mjgan_table5 (MSRS by night), mjgan_table6 (ablations), mjgan_table7 (time and size),
  msgan_table1 (layers), msgan_table2 (Lytro), msgan_trials (weights and last layer), mffw, mfi_whu

Or name a standard list: tno_cddfuse, roadscene_cddfuse, msrs

Example: python -m experiments.tables tno_cddfuse --row="My method=results/tno" --against=plus
"""

import dataclasses
import importlib.util
from pathlib import Path

from common.cli import entry
from common.errors import FusionError
from experiments.tables import catalogue
from experiments.tables.settings import Options


def main(flags: Options, names: list[str]) -> None:
    known = [*catalogue.NAMES, *catalogue.LISTS]
    if unknown := [name for name in names if name not in known]:
        raise FusionError(f"{unknown[0]}: no such table; choose from {' '.join(known)}")
    scored = [name for name in names if name in catalogue.SCORED | catalogue.LISTS]
    if flags.data and (len(names) != 1 or not scored):
        raise FusionError("--data: name the one table of scores that it is for")
    if (flags.metrics or flags.against) and (not names or scored != names):
        raise FusionError("--metrics and --against: name the tables of scores that they are for")
    if flags.seeds and (names != ["mjgan_table6"] or not flags.retrain):
        raise FusionError("--seeds: is for mjgan_table6, with --retrain")
    if not all(map(importlib.util.find_spec, ("pandas", "sporco", "sklearn"))):
        raise FusionError('the tables need more packages: pip install ".[tables]"')
    from experiments.tables import fidelity
    from experiments.tables.build import Builder

    if not flags.output_dir and not set(names) <= set(catalogue.NAMES):  # Not ours to publish.
        flags = dataclasses.replace(flags, output_dir=str(Path(flags.work_dir, "tables")))
    builder = Builder(flags)
    for name in names or catalogue.NAMES:
        if shown := builder.build(name):
            print(shown, flush=True)
    if (
        flags.data
        or flags.metrics
        or flags.export_pairs
        or set(fidelity.TABLES.values()).isdisjoint(names or catalogue.NAMES)
    ):
        return
    for row, file in fidelity.FILES.items():
        if (shares := fidelity.write(flags.destination, row)) is not None:
            print(f"{file}: the distance from MJ-GAN's rows is {shares['distance'].mean():.3f}")


if __name__ == "__main__":
    entry.run(Options, main, __doc__)
