"""Times every model and metric, through command and API, beside yardsticks timed in the same run.

Name any of these parts, or none for all:
  yardsticks pairs thermal stacks video metrics limits setup training tables

Each measurement has a process of its own, and the machine should be otherwise idle. It needs Linux.

Example: python -m experiments.benchmark yardsticks
"""

import logging
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from common import hardware
from common.cli import entry, text_tables
from common.errors import FusionError
from common.io import files
from experiments.benchmark import fusing, research, thermal
from experiments.benchmark.measuring import SIZES, Options, Row

log = logging.getLogger(__name__)

PARTS: dict[str, Callable[[Path, Options], Iterator[Row]]] = {
    "yardsticks": fusing.yardsticks,
    "pairs": fusing.pairs,
    "thermal": thermal.cameras,
    "stacks": fusing.stacks,
    "video": fusing.videos,
    "metrics": fusing.scores,
    "limits": fusing.limits,
    "setup": research.setup,
    "training": research.training,
    "tables": research.tables,
}


def benchmark(flags: Options, parts: list[str]) -> None:
    if unknown := [x for x in parts if x not in PARTS] + [x for x in flags.sizes if x not in SIZES]:
        raise FusionError(f"{unknown[0]}: is not a part or a size; see --help")
    print(hardware.processor())
    for part in parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            rows = []
            for row in PARTS[part](Path(folder), flags):
                rows.append(row)
                log.info(f"{row['job']}, {row['route']}: {row['seconds']} s")
        print(f"\n{part}\n{text_tables.as_table(rows)}", end="", flush=True)
        saved = [row | {"hardware": hardware.processor()} for row in rows]
        files.write_text(flags.destination(part, rows), text_tables.as_csv(saved))


if __name__ == "__main__":
    entry.run(Options, benchmark, __doc__)
