"""A page of tables as Markdown, as LaTeX and for the terminal. Names stay text in each."""

import html
import itertools
import re
import textwrap
from collections.abc import Callable

from common.cli import text_tables
from common.comparison.page import Cell, Grid, Page

Lines = list[list[Cell]]
MARKDOWN_WIDTH = 170  # Characters in a row.
LATEX_WIDTH = 118  # More would have to shrink to below two thirds on an ordinary page.
_LATEX_SIGNS = {sign: "\\" + sign for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After the end of a row, these would be read as its arguments.
    "[": "{[}",
    "*": "{*}",
}


def _parts(grid: Grid, fits: Callable[[Lines], bool]) -> list[Lines]:
    """The fewest even runs of columns that fit. Each repeats the rows' names."""
    count = len(grid.lines[0]) - 1
    for pieces in range(1, count + 1):
        ends = [1 + count * piece // pieces for piece in range(pieces + 1)]
        parts = [[[x[0], *x[a:b]] for x in grid.lines] for a, b in itertools.pairwise(ends)]
        if all(map(fits, parts)):
            break
    return parts


def _in_markdown(text: str) -> str:
    """No tags, links, emphasis or new cells."""
    text = html.escape(" ".join(text.split()), quote=False)
    return re.sub(r"[\\`*|]|\](?=\()|(?<!\w)_", r"\\\g<0>", text)


def _markdown_rows(lines: Lines) -> list[str]:
    marks = "{}", "**{}**", "<u>{}</u>"
    head, *body = ([marks[x.rank].format(_in_markdown(x.text)) for x in line] for line in lines)
    return [f"| {' | '.join(line)} |" for line in (head, ["---"] * len(head), *body)]


def as_markdown(page: Page) -> str:
    def fits(lines: Lines) -> bool:
        return max(map(len, _markdown_rows(lines))) <= MARKDOWN_WIDTH

    blocks = []
    for index, grid in enumerate(page.grids()):
        blocks.append(f"{'##' if index else '#'} {_in_markdown(grid.title)}")
        blocks += ["\n".join(_markdown_rows(part)) for part in _parts(grid, fits)]
        for note in () if index else page.legend():
            wrapped = textwrap.wrap(
                _in_markdown(note), 100, break_long_words=False, break_on_hyphens=False
            )
            blocks.append("\n".join(wrapped))
    return "\n\n".join(blocks) + "\n"


def _in_latex(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_LATEX_SIGNS))


def _latex_table(caption: str, lines: Lines) -> str:
    marks = "%s", r"\textbf{%s}", r"\underline{%s}"
    head, *body = (
        " & ".join(marks[x.rank] % _in_latex(x.text) for x in line) + r" \\" for line in lines
    )
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{_in_latex(caption)}}}\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'r' * (len(lines[0]) - 1)}}}",
            *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}}",
            r"\end{table}",
        ]
    )


def as_latex(page: Page) -> str:
    def fits(lines: Lines) -> bool:
        widths = (max(len(x.text) for x in column) + 1 for column in zip(*lines, strict=True))
        return sum(widths) <= LATEX_WIDTH

    blocks = [r"% Needs \usepackage{booktabs,graphicx}"]
    for index, grid in enumerate(page.grids()):
        caption = [f"{page.title}.", *([f"{grid.title}."] if index else page.legend())]
        blocks += [_latex_table(" ".join(caption), part) for part in _parts(grid, fits)]
    return "\n\n".join(blocks) + "\n"


def as_text(page: Page) -> str:
    blocks = []
    for grid in page.grids(brief=True):
        head, *body = ([x.text for x in line] for line in grid.lines)
        rows = [dict(zip(head, line, strict=True)) for line in body]
        blocks.append(f"{grid.title}\n{text_tables.as_table(rows)}")
    return "\n".join(blocks) + "".join(f"{note}\n" for note in page.notes)
