"""Cuts one wide row for each method into tables that each read at a glance.

A row's first value is its name. A score `X` may come with `X_low` and `X_high`, its interval, with
`X_p`, its paired test, and with `X_paper`, a published value. Other columns describe the row.
"""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from common.cli import text_tables

SUFFIXES = ("_low", "_high", "_p", "_paper")


class Cell(NamedTuple):
    text: str
    rank: int = 0  # 1 for a column's best, and 2 for its second.


class Grid(NamedTuple):
    title: str
    lines: list[list[Cell]]  # The first is the header.


def _is_blank(value: Any) -> bool:
    return value in (None, "") or (isinstance(value, float) and math.isnan(value))


@dataclass(frozen=True)
class Page:
    title: str
    rows: text_tables.Rows
    higher_is_better: Mapping[str, bool]  # By score. With none, every column is shown unranked.
    notes: Sequence[str] = ()
    against: str = ""  # The row that the others were tested against.

    def _texts(self, name: str, suffix: str = "") -> list[str]:
        """A score has the same decimals wherever it stands."""
        own = [row[name] for row in self.rows if not _is_blank(row.get(name))]
        sizes = [abs(x) for x in own if isinstance(x, int | float)]
        decimals = 2 if suffix != "_p" and sizes and statistics.median(sizes) >= 4 else 4
        is_score = name in self.higher_is_better

        def text(value: Any) -> str:
            if _is_blank(value):
                return ""
            return f"{value:.{decimals}f}" if is_score or isinstance(value, float) else str(value)

        return [text(row.get(name + suffix)) for row in self.rows]

    def _plain(self, suffix: str = "") -> Callable[[str], list[Cell]]:
        return lambda name: list(map(Cell, self._texts(name, suffix)))

    def _ranked(self, name: str) -> list[Cell]:
        """Values that look alike share a place, and the last place is never marked."""
        texts = self._texts(name)
        if name not in self.higher_is_better:
            return list(map(Cell, texts))
        places = sorted({float(x) for x in texts if x}, reverse=self.higher_is_better[name])
        marked = dict(zip(places[:-1], (1, 2), strict=False))
        return [Cell(x, marked.get(float(x or "nan"), 0)) for x in texts]

    def _spans(self, name: str) -> list[Cell]:
        ends = zip(self._texts(name, "_low"), self._texts(name, "_high"), strict=True)
        return [Cell(low and f"{low} to {high}") for low, high in ends]

    def _grid(
        self, title: str, names: Sequence[str], cells: Callable[[str], list[Cell]]
    ) -> list[Grid]:
        """Without blank rows or columns, and so perhaps none at all."""
        first = next(iter(self.rows[0]))
        columns = {name: own for name in names for own in [cells(name)] if any(x.text for x in own)}
        lines = zip(self._plain()(first), *columns.values(), strict=True)
        body = [list(line) for line in lines if any(x.text for x in line[1:])]
        return [Grid(title, [list(map(Cell, [first, *columns])), *body])] if body else []

    def grids(self, brief: bool = False) -> list[Grid]:
        """The scores come first. A brief page has no intervals, and does not describe its rows."""
        _, *names = (x for x in text_tables.columns(self.rows) if not x.endswith(SUFFIXES))
        scores = [x for x in names if x in self.higher_is_better] or names
        found = self._grid(self.title, scores, self._ranked)
        found += [] if brief else self._grid("95% intervals", scores, self._spans)
        tested = f"Paired test against {self.against}: p, two-sided and uncorrected"
        found += self._grid(tested, scores, self._plain("_p"))
        published = "The paper's own values, which we did not measure"
        found += self._grid(published, names, self._plain("_paper"))
        others = [x for x in names if x not in scores]
        return found + ([] if brief else self._grid("The rows", others, self._plain()))

    def legend(self) -> list[str]:
        """The notes, after what the marks mean."""
        marks = "The best is bold, and the second underlined."
        if lower := [name for name, higher in self.higher_is_better.items() if not higher]:
            marks += f" Lower is better for {', '.join(lower)}."
        return [marks] * bool(self.higher_is_better) + list(self.notes)
