"""What a researcher waits for: installing, training steps and the tables."""

import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from experiments.benchmark.measuring import Cost, Options, Row, once, ours, row
from experiments.tables import catalogue

ROOT = Path(__file__).parent.parent.parent
# MsGAN's phases cost about the same, so its last stands for them all.
RECIPES = {
    "mjgan_short": [],
    "mjgan_plus": [],
    "msgan_short": ["--warmup_share=0", "--joint_share=1"],
    "msgan_plus": [],
}
WAYS = [
    ["--precision=float32", "--xla=off"],
    ["--precision=mixed_bfloat16", "--xla=off"],
    ["--precision=float32", "--xla=on"],
]


def setup(folder: Path, flags: Options) -> Iterator[Row]:
    """From a fresh copy to the demo's results. It depends on the network and on pip's cache."""
    left_out = shutil.ignore_patterns(".*", "runs", "outputs", "build", "*.egg-info", "__pycache__")
    copy = shutil.copytree(ROOT, folder / "copy", ignore=left_out)
    for job in ("make demo, the first time", "make demo, again"):
        yield row(job, "", "command", once(["make", "-C", copy, "demo"])[0])


def training(folder: Path, flags: Options) -> Iterator[Row]:
    """One step of each shipped recipe, from its dry run."""
    for recipe, more in RECIPES.items():
        words = [sys.executable, "-m", f"{recipe[:5]}.train", "--dry_run"]
        words += [f"--flagfile=experiments/flags/{recipe}.flags", f"--run_dir={folder}", *more]
        for way in WAYS:
            cost, printed = once([*words, *way])
            ((step, waiting),) = re.findall(r"steps of ([\d.]+) ms, ([\d.]+)%", printed)
            per_step = Cost(float(step) / 1000, cost.megabytes)
            yield row(" ".join([recipe, *way]), "", "step", per_step) | {
                "% waiting": float(waiting)
            }


def tables(folder: Path, flags: Options) -> Iterator[Row]:
    """The smallest table from nothing, and each from the cache that `make reproduce` fills."""
    words = "experiments.tables", f"--output_dir={folder}"
    cold = once([sys.executable, "-m", *words, "mjgan_table2", f"--work_dir={folder}"])[0]
    yield row("mjgan_table2, with no cache", "", "command", cold)
    for name in catalogue.NAMES:
        once([sys.executable, "-m", *words, name])
        yield row(f"{name}, cached", "", "command", ours(*words, name))
