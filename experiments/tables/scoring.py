"""Fuses and scores test pairs. Each image and each score is cached as soon as it is made."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from common import metrics, parallel, pixels
from common.io import files, frames, images
from common.metrics import depth
from experiments.tables.cache_keys import digest, of_code
from experiments.tables.methods import Method
from experiments.tables.pairs import Pair

Fused = Mapping[str, Path]  # From a pair's id to its fused image.


def _each[Result](
    work: Callable[[Pair], Result], pairs: Sequence[Pair], title: str
) -> list[Result]:
    return list(
        parallel.progress(parallel.ordered_map(work, pairs), "pair", desc=title, total=len(pairs))
    )


def fused(method: Method, pairs: Sequence[Pair], cache: Path) -> Fused:
    paths = {x.id: cache / "fused" / method.digest / f"{x.digest}.png" for x in pairs}
    if missing := [pair for pair in pairs if not paths[pair.id].exists()]:
        fuse = method.load()
        _each(lambda x: images.write(paths[x.id], fuse(*x.read()[:2])), missing, method.name)
    return paths


def read(path: Path) -> np.ndarray:
    return depth.eight_bit([frames.read_single(path)])[0]


def scores(
    rows: Mapping[str, Fused], pairs: Sequence[Pair], names: str, border: int, cache: Path
) -> pd.DataFrame:
    """One line for each method and pair. `border` pixels on every side are not scored."""
    inner = np.s_[border : -border or None, border : -border or None]
    how = of_code(metrics.__name__, images.__name__), *metrics.resolve(names), str(border)

    def score(pair: Pair) -> list[dict[str, str | float]]:
        results = [row[pair.id] for row in rows.values()]
        saved = [cache / "scores" / f"{digest(*how, pair.digest, x)}.json" for x in results]
        if missing := {to: x for to, x in zip(saved, results, strict=True) if not to.exists()}:
            a, b, *truth = pair.read()
            pictures = [read(path) for path in missing.values()]
            for path, picture in zip(missing.values(), pictures, strict=True):
                pixels.check_size(picture, str(path), a, f"pair {pair.id}")
            found = metrics.score_many(
                a[inner], b[inner], [x[inner] for x in pictures], names, *(x[inner] for x in truth)
            )
            for path, values in zip(missing, found, strict=True):
                files.write_text(path, json.dumps(values))
        return [
            {"method": name, "pair": pair.id, "scene": pair.scene} | json.loads(path.read_bytes())
            for name, path in zip(rows, saved, strict=True)
        ]

    by_pair = _each(score, pairs, "Scoring")
    return pd.DataFrame([line for lines in zip(*by_pair, strict=True) for line in lines])
