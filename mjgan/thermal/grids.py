"""Grids of temperatures in text, as camera software and spreadsheets save them."""

import csv
import json
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from common.errors import FusionError
from common.frame import Frame
from mjgan.thermal.thermogram import CELSIUS, COUNTS, DEGREES, Thermogram

SUFFIXES = frozenset({".csv", ".tsv", ".txt"})
_DEGREE = "[°º\ufffd]"  # The last is that sign from a file that is not Unicode.
_UNITS = {
    "C": rf"{_DEGREE} ?C\b|℃|(?i:celsius|\bdeg(rees?)?[ ._]?C\b)|[(\[]C[)\]]|(?i:unit)s?\W+C\b",
    "F": rf"{_DEGREE} ?F\b|℉|(?i:fahrenheit|\bdeg(rees?)?[ ._]?F\b)|[(\[]F[)\]]|(?i:unit)s?\W+F\b",
    "K": r"(?i:\bkelvins?\b)|[(\[]K[)\]]|(?i:unit)s?\W+K\b",
}
_TO_CELSIUS = {"C": (0, 1), "F": (32, 5 / 9), "K": (273.15, 1)}  # The zero, and then the step.
# Around a number: a mark for a value that is out of range, and a unit.
_TRIMMINGS = re.compile(rf"^['<>~*]\s*|\s*({_DEGREE}\s?[CF]?|[℃℉])$|(?<=\d)[\s'](?=\d{{3}}\b)")
_NO_DATA = frozenset({"", "-", "na", "n/a", "#n/a", "null", "none"})
_LONGEST = 20  # A picture's long side over its short one. Beyond that, the file is a list.


class _Row(NamedTuple):
    line: int
    cells: list[str]
    values: np.ndarray  # NaN for a blank or for words.
    words: list[int]  # The cells that hold words.

    @property
    def numbers(self) -> int:
        return int(np.isfinite(self.values).sum())


def _number(cell: str) -> float | None:
    """NaN for a cell with no data, and None for one with words."""
    text = _TRIMMINGS.sub("", cell.strip()).replace("\N{MINUS SIGN}", "-")
    if "," in text and "." in text:  # The first of them groups the thousands.
        text = text.replace(min(",.", key=text.index), "")
    try:
        return np.nan if text.lower() in _NO_DATA else float(text.replace(",", "."))
    except ValueError:
        return None


def _row(line: int, cells: list[str]) -> _Row:
    try:
        return _Row(line, cells, np.array([x.replace(",", ".") or "nan" for x in cells], float), [])
    except ValueError:
        found = list(map(_number, cells))
        words = [index for index, value in enumerate(found) if value is None]
        return _Row(line, cells, np.array(found, float), words)


def _rows(text: str) -> list[_Row]:
    """Those that are not empty. The line with the most numbers shows what separates the cells."""
    lines = text.splitlines()
    fullest = max(lines[:100] + lines[-20:], key=lambda x: len(re.findall(r"\d+", x)), default="")
    delimiter = next((mark for mark in ";\t|" if mark in fullest), ",")
    if delimiter == "," and len(re.findall(r"\d +-?\d", fullest)) > fullest.count(",") / 2:
        lines, delimiter = [line.strip() for line in lines], " "
    cells = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return [_row(cells.line_num, row) for row in cells if any(map(str.strip, row))]


def _split(rows: list[_Row]) -> tuple[list[_Row], list[_Row], list[_Row]]:
    """The titles, the grid, and the notes below it."""
    most = max((row.numbers for row in rows), default=0)
    full = [n for n, row in enumerate(rows) if row.numbers > max(most / 2, len(row.words), 1)]
    if not full:
        return rows, [], []
    first, end = full[0], full[-1] + 1
    # Rows at either end may be mostly blank, and the last may be cut short.
    width = len(rows[first].cells)
    while first and not rows[first - 1].words and len(rows[first - 1].cells) == width:
        first -= 1
    while end < len(rows) and not rows[end].words:
        end += 1
    return rows[:first], rows[first:end], rows[end:]


def _is_numbering(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether a row or column counts from 0 or 1, but for its corner, and the next does not."""
    counts, goes_on = ((np.diff(x[np.isfinite(x)][1:]) == 1).all() for x in (first, second))
    numbers = first[np.isfinite(first)]
    return len(numbers) > 3 and numbers[1] in (0, 1, 2) and bool(counts and not goes_on)


def _values(grid: list[_Row], path: Path) -> np.ndarray:
    if len(grid) > 1 and _is_numbering(grid[0].values, grid[1].values):
        grid = grid[1:]
    has_labels = not any(np.isfinite(row.values[0]) for row in grid)
    width = max(
        (int(np.isfinite(row.values).nonzero()[0].max(initial=0)) + 1 for row in grid), default=0
    )
    for row in grid:
        if words := [index for index in row.words if has_labels <= index < width]:
            raise FusionError(
                f"{path}: line {row.line} has {row.cells[words[0]][:40]!r} among the numbers; "
                "the file must hold one frame, with a number for each pixel"
            )
        if len(row.cells) < width:
            raise FusionError(
                f"{path}: line {row.line} has {len(row.cells)} values, and others have {width}; "
                "export it again"
            )
    labels = [row for row in grid if row.words[:1] == [0]]
    if 1 < len(labels) < len(grid):  # As in Frame 1, Frame 2.
        raise FusionError(
            f"{path}: line {labels[1].line} starts another frame; save each as a file"
        )
    values = np.array([row.values[:width] for row in grid]).reshape(len(grid), width)
    # Labels and margins are words or blank, whereas a masked column says NaN.
    while values.shape[1] and np.isnan(values[:, 0]).all():
        if grid[-1].cells[width - values.shape[1]].strip().lower() == "nan":
            break
        values = values[:, 1:]
    return values[:, 1:] if values.shape[1] > 1 and _is_numbering(*values.T[:2]) else values


def _names_columns(row: _Row, width: int) -> bool:
    """A picture's columns may be numbered, as x1 and x2 are, but only a table's have names."""
    names = [index for index in row.words if not re.search(r"\d", row.cells[index])]
    return len(names) > max(width / 2, 2)


def read(path: Path) -> Thermogram:
    """Fahrenheit and kelvins become Celsius. A file that names no unit is given none."""
    data = path.read_bytes()
    try:
        titles, grid, notes = _split(_rows(data.decode(json.detect_encoding(data), "replace")))
    except csv.Error as error:
        raise FusionError(f"{path}: is not a grid of temperatures: {error}") from error
    values = _values(grid, path) if grid else np.empty((0, 0))
    short, long = sorted(values.shape)
    if (
        short < 2
        or long > _LONGEST * short
        or (titles and _names_columns(titles[-1], values.shape[1]))
    ):
        raise FusionError(
            f"{path}: is not a grid of temperatures; it needs a line for each row of pixels"
        )
    text = "\n".join(" ".join(row.cells) for row in (*titles, grid[0], grid[-1], *notes))
    units = [unit for unit, pattern in _UNITS.items() if re.search(pattern, text)]
    is_whole = not (values[np.isfinite(values)] % 1).any()
    if is_whole and (not units or np.nanmedian(values) > 2500):  # The title's degrees are settings.
        unit = COUNTS
    elif len(units) == 1:
        zero, step = _TO_CELSIUS[units[0]]
        values, unit = (values - zero) * step, CELSIUS
    else:
        unit = DEGREES
    return Thermogram.from_frame(Frame.of(values, str(path)), unit=unit)
