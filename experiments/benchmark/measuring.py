"""Times one command or call, in a process of its own."""

import csv
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from common.cli.options import option
from common.errors import FusionError

SIZES = {"0.3": (640, 480), "3": (2048, 1536), "24": (6000, 4000)}
PUBLISHED = Path(__file__).parent.parent / "results"
Row = dict[str, Any]

_LOAD = """
import sys, time, cv2, numpy as np, mjgan, msgan
from pathlib import Path
from common import metrics, pixels
from common.io import images
x = [images.read(Path(path)) for path in sys.argv[1:]]
"""
_TIME = """
times = []
while sum(times) < 1.5 and len(times) < 100:
    began = time.perf_counter()
    {}
    times.append(time.perf_counter() - began)
print(np.median(times[1:] or times))
"""


@dataclass(frozen=True)
class Options:
    sizes: tuple[str, ...] = option(tuple(SIZES), "Megapixels to try.")
    models: tuple[str, ...] = option(("plus", "paper"), "Models to time.")
    output_dir: str = option(
        "",
        "Where benchmark_PART.csv goes: experiments/results, or outputs/benchmark if it lacks "
        "any of the published rows.",
    )

    def destination(self, part: str, rows: Sequence[Row]) -> Path:
        """A published file is replaced only by one that has all of its rows."""
        published = PUBLISHED / f"benchmark_{part}.csv"
        if self.output_dir:
            return Path(self.output_dir, published.name)
        lines = published.read_text("utf-8").splitlines() if published.exists() else []
        before, now = (
            {(x["job"], x["MP"], x["route"]) for x in own} for own in (csv.DictReader(lines), rows)
        )
        return published if before <= now else Path("outputs/benchmark", published.name)


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def once(words: Sequence[Any]) -> tuple[Cost, str]:
    """The cost of one run, and what it printed."""
    # A child's peak memory starts from its parent's, so a small process stands between.
    watcher = (
        "import resource, subprocess, sys, time; began = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True);"
        "print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    done = subprocess.run(
        [sys.executable, "-c", watcher, *map(str, words)], capture_output=True, text=True
    )
    if done.returncode:
        raise FusionError(f"{words[:3]} failed: {done.stderr}")
    printed, _, last = done.stdout.rstrip().rpartition("\n")
    seconds, peak = last.split()
    return Cost(float(seconds), int(peak) * 1024 / 1e6), printed


def command(*words: Any) -> Cost:
    """The whole process: the median of up to five runs."""
    costs = [once(words)[0]]
    while len(costs) < 5 and sum(cost.seconds for cost in costs) < 8:
        costs.append(once(words)[0])
    return sorted(costs)[(len(costs) - 1) // 2]


def ours(module: str, *arguments: Any) -> Cost:
    return command(sys.executable, "-m", module, *arguments)


def call(statement: str, paths: Sequence[Path], first: str = "", processes: int = 1) -> Cost:
    """Arrays to result, warm unless one call takes over a second and a half."""
    words = [sys.executable, "-c", _LOAD + first + _TIME.format(statement), *paths]
    runs = [once(words) for _ in range(processes)]
    return sorted(Cost(float(seconds), cost.megabytes) for cost, seconds in runs)[processes // 2]


def row(job: str, size: str, route: str, cost: Cost, yardstick: Cost | None = None) -> Row:
    cells = {"job": job, "MP": size, "route": route, "seconds": round(cost.seconds, 5)}
    ratio = {"of yardstick": round(cost.seconds / yardstick.seconds, 3)} if yardstick else {}
    return cells | {"MB": round(cost.megabytes)} | ratio
