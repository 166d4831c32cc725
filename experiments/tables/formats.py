"""Writes a table as CSV, Markdown and LaTeX."""

import html
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from common.cli import text_tables
from common.io import files


def write_csv(path: Path, table: pd.DataFrame, decimals: int = 4) -> None:
    rows = table.round(decimals).astype(object).where(table.notna(), "").to_dict("records")
    files.write_text(path, text_tables.as_csv(rows))


def _text(column: pd.Series) -> pd.Series:
    known = column.dropna()
    if pd.api.types.is_float_dtype(column):
        decimals = 4 if known.empty or known.median() < 4 else 2
        known = known.map(f"{{:.{decimals}f}}".format)
    return known.astype(str).reindex(column.index, fill_value="")


def _cells(table: pd.DataFrame, intervals: bool) -> pd.DataFrame:
    """Joins each value with its interval and the paper's value, in one cell."""
    text = table.apply(_text)
    cells = text.filter(regex="(?<!_low)(?<!_high)(?<!_paper)$").copy()
    for name in cells:
        if intervals and f"{name}_low" in text:
            low, high = text[f"{name}_low"], text[f"{name}_high"]
            cells[name] += (" [" + low + ", " + high + "]").where(low != "", "")
        if f"{name}_paper" in text:
            cells[name] += (" (" + text[f"{name}_paper"] + ")").where(
                text[f"{name}_paper"] != "", ""
            )
    return cells


def _markdown(text: str) -> str:
    """Text that stays text: no tags, links, emphasis or new cells."""
    return re.sub(r"[\\`*|]|\](?=\()|(?<!\w)_", r"\\\g<0>", html.escape(text, quote=False))


def publish(table: pd.DataFrame, path: Path, title: str, notes: Sequence[str] = ()) -> str:
    """Returns a brief form for the terminal. `path` has no suffix."""
    write_csv(path.with_suffix(".csv"), table)
    notes = list(notes)
    if table.filter(like="_paper").notna().any(axis=None):
        notes.append("In parentheses are the paper's own values, which we did not measure.")
    brief = _cells(table, False).drop(columns=["source", "trained_on", "device"], errors="ignore")
    shown = "\n".join(
        [title, text_tables.as_table(brief.to_dict("records")) + "\n".join(notes), ""]
    )
    if any(name.endswith("_low") for name in table):
        notes.append("In brackets are 95% bootstrap intervals over scenes.")
    cells = _cells(table, True)
    grid = cells.map(_markdown).to_markdown(index=False, disable_numparse=True)
    page = [f"# {_markdown(title)}", grid, _markdown(" ".join(notes))]
    files.write_text(path.with_suffix(".md"), "\n\n".join(page) + "\n")
    caption = pd.DataFrame([" ".join([f"{title}.", *notes])]).style.format(escape="latex")
    styled = cells.style.hide().format(escape="latex").format_index(escape="latex", axis=1)
    text = caption.hide().hide(axis=1).to_string().strip()
    files.write_text(path.with_suffix(".tex"), styled.to_latex(caption=text, hrules=True))
    return shown
