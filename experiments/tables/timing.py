"""MJ-GAN's Table 7: each network's time for a pair on this device, and its parameters."""

import math
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from common import hardware, parallel
from common.io import files
from common.models import runtime
from experiments.tables import intervals, pairs
from experiments.tables.cache_keys import digest
from experiments.tables.methods import Method

SETS = {
    "TNO": ["tno"],
    "OSU": ["osu"],
    "RoadScene": ["roadscene"],
    "MSRS": ["msrs_day", "msrs_night"],
}
REPEAT_SECONDS = 0.2  # A quicker call is repeated for this long, and its best time counts.


def device() -> str:
    if not runtime.on_gpu():
        return hardware.processor()
    query = ["nvidia-smi", "--id=0", "--query-gpu=name", "--format=csv,noheader"]
    return subprocess.check_output(query, text=True).strip()


def seconds(methods: Sequence[Method], most: int, cache: Path) -> pd.DataFrame:
    """Arrays to array, warm, one pair at a time, on up to `most` pairs spread through each set."""
    chosen, lines = [], []
    for title, names in SETS.items():
        every = [pair for name in names for pair in pairs.load("mjgan", name)]
        chosen += [(title, pair) for pair in every[:: math.ceil(len(every) / most)]]

    here = device()
    for method in methods:
        fuse = None
        for title, pair in parallel.progress(chosen, "pair", desc=f"Timing {method.name}"):
            path = cache / "times" / digest(here, method.digest, pair.digest)
            if not path.exists():
                if fuse is None:
                    fuse = method.load()
                    fuse(*chosen[0][1].read())
                sources, times = pair.read(), [0.0]
                while sum(times) < REPEAT_SECONDS:
                    began = time.perf_counter()
                    fuse(*sources)
                    times.append(time.perf_counter() - began)
                files.write_text(path, str(min(times[1:])))
            lines.append([title, method.name, pair.id, pair.scene, float(path.read_text())])
    return pd.DataFrame(lines, columns=["set", *intervals.KEYS, "seconds"])


def table(methods: Sequence[Method], times: pd.DataFrame) -> pd.DataFrame:
    parts = [
        intervals.means(
            own.drop(columns="set").rename(columns={"seconds": f"{name}_s"}), f"{name}_"
        )
        for name, own in times.groupby("set", sort=False)
    ]
    counts = {method.name: round(method.parameters / 1000, 1) for method in methods}
    return pd.concat([pd.Series(counts, name="parameters_K"), *parts], axis=1).assign(
        device=device()
    )
