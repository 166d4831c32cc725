"""Calibrates a rig from points that the user has marked in both frames."""

import csv
import json
import re
from pathlib import Path

import numpy as np

from common.errors import FusionError
from common.geometry import Size
from common.io import files
from mjgan.registration import fitting
from mjgan.registration.transform import Transform

COLUMNS = ("ir_x", "ir_y", "visible_x", "visible_y")
TOLERANCE = 1.5  # Infrared pixels: about what marking by hand achieves.
WORST = 5.0


def _header(line: str) -> tuple[str, list[str]]:
    delimiter = max(",;\t|", key=line.count)
    return delimiter, [re.sub(r"\W+", "_", x.strip(' "').lower()) for x in line.split(delimiter)]


def read(path: Path) -> np.ndarray:
    """N x 4, from the CSV rows under a header that names COLUMNS, in any order."""
    files.check_input(path)
    data = path.read_bytes()
    lines = data.decode(json.detect_encoding(data), "replace").splitlines()
    start = next((n for n, line in enumerate(lines) if set(COLUMNS) <= set(_header(line)[1])), None)
    if start is None:
        raise FusionError(f"{path}: needs a CSV header with {','.join(COLUMNS)}")
    delimiter, names = _header(lines[start])
    points = []
    for number, row in enumerate(csv.reader(lines[start + 1 :], delimiter=delimiter), start + 2):
        if not "".join(row).strip():
            continue
        try:
            point = [float(row[names.index(name)].replace(",", ".")) for name in COLUMNS]
            points.append(np.asarray_chkfinite(point))
        except (ValueError, IndexError) as error:
            raise FusionError(f"{path}: line {number} does not hold four numbers") from error
    return np.reshape(points, (-1, 4))


def fit(points: np.ndarray, ir_size: Size, visible_size: Size, name: str = "points") -> Transform:
    """The simplest transform that meets the points."""
    ir, visible = map(np.ascontiguousarray, np.hsplit(np.asarray(points, float), 2))
    if len(ir) < 4 or np.linalg.svd(ir - ir.mean(0), compute_uv=False)[1] < 2:
        raise FusionError(f"{name}: needs four or more point pairs, not all in one line")
    if (ir > ir_size).any() or (visible > visible_size).any() or (points < -1).any():
        raise FusionError(f"{name}: a point lies outside its frame; are the columns swapped?")
    transform = fitting.simplest(ir, visible, ir_size, visible_size, TOLERANCE)
    if not transform:
        raise FusionError(f"{name}: the points disagree, or lie in one line in the visible frame")
    misses = fitting.misses(transform, ir, visible)
    if not misses.max() <= WORST * max(ir_size[0] / 640, 1):
        raise FusionError(f"{name}: the points disagree; pair {misses.argmax() + 1} fits worst")
    return transform
