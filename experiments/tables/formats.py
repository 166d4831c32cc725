"""Writes a table as CSV, Markdown and LaTeX."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from common.cli import text_tables
from common.comparison import markup
from common.comparison.page import Page
from common.io import files


def _rows(table: pd.DataFrame) -> text_tables.Rows:
    return table.astype(object).where(table.notna(), "").to_dict("records")


def write_csv(path: Path, table: pd.DataFrame, decimals: int = 4) -> None:
    files.write_text(path, text_tables.as_csv(_rows(table.round(decimals))))


def publish(
    table: pd.DataFrame,
    path: Path,
    title: str,
    higher_is_better: Mapping[str, bool],
    notes: Sequence[str],
    against: str = "",
) -> str:
    """Returns a brief form for the terminal. `path` has no suffix."""
    write_csv(path.with_suffix(".csv"), table)
    page = Page(title, _rows(table), higher_is_better, notes, against)
    files.write_text(path.with_suffix(".md"), markup.as_markdown(page))
    files.write_text(path.with_suffix(".tex"), markup.as_latex(page))
    return markup.as_text(page)
