"""Builds the papers' tables from images that it fuses and scores.

docs/research/tables.md is the manual.

Name any of these, or none for all:
  mjgan_table1 (TNO), mjgan_table2 (OSU), mjgan_table3 (RoadScene), mjgan_table4 (MSRS by day),
  mjgan_table5 (MSRS by night), mjgan_table6 (ablations), mjgan_table7 (time and size),
  msgan_table1 (layers), msgan_table2 (Lytro), mffw, mfi_whu

Example: python -m experiments.tables mjgan_table1 --row="My method=results/tno"
"""

import importlib.util

from common.cli import entry
from common.errors import FusionError
from experiments.tables import catalogue
from experiments.tables.settings import Options


def main(flags: Options, names: list[str]) -> None:
    if unknown := [name for name in names if name not in catalogue.NAMES]:
        raise FusionError(f"{unknown[0]}: no such table; choose from {' '.join(catalogue.NAMES)}")
    if flags.data and (len(names) != 1 or names[0] not in catalogue.SCORED):
        raise FusionError("--data: name the one table of scores that it is for")
    if not all(map(importlib.util.find_spec, ("pandas", "sporco", "sklearn", "tabulate"))):
        raise FusionError('the tables need more packages: pip install ".[tables]"')
    from experiments.tables import fidelity
    from experiments.tables.build import Builder

    builder = Builder(flags)
    for name in names or catalogue.NAMES:
        if shown := builder.build(name):
            print(shown, flush=True)
    if (
        flags.data
        or flags.export_pairs
        or set(fidelity.TABLES.values()).isdisjoint(names or catalogue.NAMES)
    ):
        return
    if (shares := fidelity.write(flags.destination)) is not None:
        print(f"fidelity.csv: MJ-GAN's distance from the paper is {shares['distance'].mean():.3f}")


if __name__ == "__main__":
    entry.run(Options, main, __doc__)
