"""Rows of names and scores, as text."""

import csv
import io
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

Rows = Sequence[Mapping[str, Any]]


def columns(rows: Rows) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def cell(value: Any) -> str:
    return f"{value:.4f}" if isinstance(value, float) else str(value)


def as_table(rows: Rows) -> str:
    names = columns(rows)
    lines = [names, *([cell(row.get(name, "")) for name in names] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    sides = ["<" if isinstance(rows[0].get(name), str) else ">" for name in names]
    return "".join(
        "  ".join(
            f"{x:{side}{width}}" for x, side, width in zip(line, sides, widths, strict=True)
        ).rstrip()
        + "\n"
        for line in lines
    )


def as_csv(rows: Rows) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(value: Any) -> Any:
        risky = isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r"))
        return f"'{value}" if risky else value

    text = io.StringIO()
    writer = csv.DictWriter(text, columns(rows), lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: inert(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def as_json(data: Rows | Mapping[str, Any]) -> str:
    """JSON has no NaN or infinity, so those become null."""

    def strict(row: Mapping[str, Any]) -> dict[str, Any]:
        return {
            k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in row.items()
        }

    return json.dumps(strict(data) if isinstance(data, Mapping) else list(map(strict, data))) + "\n"
