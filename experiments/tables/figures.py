"""Figures like the papers'. They show the sets' images, so they belong in an ignored folder."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from common import pixels
from common.io import files
from experiments.tables import intervals, scoring
from experiments.tables.cache_keys import digest, of_code
from experiments.tables.pairs import Pair

SHOWN = 4  # Pairs in a figure.


def _save(figure: Figure, path: Path) -> None:
    with files.atomic(path) as draft:
        figure.savefig(draft, dpi=100)


def _with_crop(image: np.ndarray, box: tuple[int, int, int]) -> np.ndarray:
    """The image with the box marked, over what the box holds, enlarged."""
    left, top, side = box
    image, width = pixels.rgb(image).copy(), image.shape[1]
    crop = image[top : top + side, left : left + side]
    crop = cv2.resize(crop, (width, width), interpolation=cv2.INTER_NEAREST)
    cv2.rectangle(image, (left, top, side, side), (255, 0, 0), max(width // 200, 1))
    return np.vstack([image, crop])


def _where_they_differ(images: Sequence[np.ndarray]) -> tuple[int, int, int]:
    """The square in which the images' details differ most."""
    greys = [pixels.grey(image).astype(np.float32) for image in images]
    details = [grey - cv2.GaussianBlur(grey, (0, 0), 12) for grey in greys]
    height, width = details[0].shape
    side = max(min(height, width) // 4, 1)
    rim = side // 4  # Cameras leave marks there.
    spread = cv2.blur(np.var(details, 0), (side, side), anchor=(0, 0))
    left, top = cv2.minMaxLoc(spread[rim : height - side - rim + 1, rim : width - side - rim + 1])[
        3
    ]
    return left + rim, top + rim, side


def _crops(path: Path, rows: Mapping[str, scoring.Fused], pairs: Sequence[Pair]) -> None:
    """Sources and results side by side, for pairs spread evenly through the set."""
    shown, titles = (
        pairs[:: math.ceil(len(pairs) / SHOWN)],
        ["first source", "second source", *rows],
    )
    figure = Figure(figsize=(2.4 * len(titles), 4.8 * len(shown)))
    spacing = {"left": 0, "right": 1, "bottom": 0, "top": 0.97, "wspace": 0.02, "hspace": 0.08}
    grid = figure.subplots(len(shown), len(titles), squeeze=False, gridspec_kw=spacing)
    for line, pair in zip(grid, shown, strict=True):
        images = [*pair.read()[:2], *(scoring.read(row[pair.id]) for row in rows.values())]
        box = _where_they_differ(images)
        for axes, title, image in zip(line, titles, images, strict=True):
            axes.imshow(_with_crop(image, box))
            axes.set_title(title, parse_math=False)
            axes.set(xticks=[], yticks=[])
    _save(figure, path)


def _curves(path: Path, scores: pd.DataFrame) -> None:
    """Each metric, pair by pair."""
    names = scores.columns.drop(intervals.KEYS)
    rows = math.ceil((len(names) + 1) / 4)
    figure = Figure(figsize=(18, 3.6 * rows))
    figure.subplots_adjust(0.04, 0.08, 0.99, 0.94, 0.18, 0.3)
    methods = dict(list(scores.groupby("method", sort=False)))
    for index, name in enumerate(names, 1):
        axes = figure.add_subplot(rows, 4, index, title=name, xlabel="pair")
        axes.locator_params("x", integer=True)
        for count, own in enumerate(methods.values()):
            axes.plot(
                range(1, len(own) + 1), own[name], ".-" if count < 10 else "s--", ms=3, lw=0.8
            )
    key = figure.add_subplot(rows, 4, len(names) + 1)
    key.set_axis_off()
    for label in key.legend(axes.lines, list(methods), loc="center", ncols=2).get_texts():
        label.set_parse_math(False)
    _save(figure, path)


def draw(
    folder: Path, rows: Mapping[str, scoring.Fused], pairs: Sequence[Pair], scores: pd.DataFrame
) -> None:
    """Draws `crops.jpg` and `curves.png`, unless they are there for these very scores."""
    stamp, key = folder / ".drawn", digest(scores.to_csv(), of_code(__name__))
    crops, curves = folder / "crops.jpg", folder / "curves.png"
    if not all(map(Path.exists, (stamp, crops, curves))) or stamp.read_text() != key:
        _crops(crops, rows, pairs)
        _curves(curves, scores)
        files.write_text(stamp, key)
