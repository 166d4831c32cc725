"""A self-contained HTML page for looking at results."""

import base64
import html
from collections.abc import Sequence
from pathlib import Path
from string import Template

import cv2
import numpy as np

from common import metrics, pixels
from common.cli import text_tables
from common.io import files
from common.result import Result

LARGE, SMALL = 1_500_000, 80_000  # Pixels in the slider's pictures, and in a thumbnail.
CROP = 224
SCORED = 1024  # Larger images are scored on a square of this side from the middle.
Named = tuple[str, np.ndarray]


def embedded(image: np.ndarray, label: str, suffix: str = "jpeg") -> str:
    """An 8-bit image as an HTML element that holds its pixels."""
    data = cv2.imencode(f".{suffix}", pixels.rgb(image)[..., ::-1])[1].tobytes()
    source = f"data:image/{suffix};base64,{base64.b64encode(data).decode()}"
    return f'<img alt="{html.escape(label)}" src="{source}">'


def _row(pictures: Sequence[Named], suffix: str = "jpeg") -> str:
    figures = "".join(
        f"<figure>{embedded(x, name, suffix)}<figcaption>{html.escape(name)}</figcaption></figure>"
        for name, x in pictures
    )
    return f'<div class="row">{figures}</div>'


def _busiest(fused: np.ndarray) -> list[tuple[slice, slice]]:
    """The three squares of a grid in which the result has the most detail."""
    rows, columns = (range(0, max(side - CROP, 0) + 1, CROP) for side in fused.shape[:2])
    squares = [np.s_[top : top + CROP, left : left + CROP] for top in rows for left in columns]
    return sorted(squares, key=lambda at: -cv2.Laplacian(fused[at], cv2.CV_32F).var())[:3]


def _table(rows: text_tables.Rows) -> str:
    lines = [("th", text_tables.columns(rows)), *(("td", list(row.values())) for row in rows)]
    cells = (
        "".join(f"<{t}>{html.escape(text_tables.cell(x))}</{t}>" for x in xs) for t, xs in lines
    )
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in cells)}</table>"


def _scores(sources: Sequence[Named], fused: Named, group: str) -> str:
    top, left = (max(side - SCORED, 0) // 2 for side in fused[1].shape[:2])
    middle = np.s_[top : top + SCORED, left : left + SCORED]
    named = [(name, image[middle]) for name, image in (*sources, fused)]
    if len(sources) == 2:
        rows = [{"image": fused[0]} | metrics.score(named[0][1], named[1][1], named[2][1], group)]
    else:  # The other metrics are defined for two sources.
        alone = [name for name, metric in metrics.METRICS.items() if not metric.sources]
        rows = [{"image": name} | metrics.score(x, x, x, alone) for name, x in named]
    where = f", on the middle {SCORED} pixels" if top or left else ""
    return f"<h3>Scores{where}</h3>{_table(rows)}"


def section(outcome: Result) -> str:
    """One result. The middle source, or the second of two, is shown as "before"."""
    title, model, group = outcome.title, outcome.model, outcome.metrics
    sources = [(source.name, source.at_depth(np.uint8)) for source in outcome.sources]
    fused = outcome.image.at_depth(np.uint8)
    name, before = sources[len(sources) // 2]
    result = ("Result", fused)
    crops = (_row([(n, x[at]) for n, x in (*sources, result)], "png") for at in _busiest(fused))
    return f"""<section><h2>{html.escape(title)}</h2>
<p>{pixels.describe(fused)}, fused by {html.escape(model)}.
Drag to compare {html.escape(name)} (left) with the result (right).</p>
<div class="compare">{embedded(pixels.shrink(fused, LARGE), "Result")}
{embedded(pixels.shrink(before, LARGE), name)}
<input type="range" value="50" step="any" aria-label="Before and after"></div>
<h3>Sources and result</h3>{_row([(n, pixels.shrink(x, SMALL)) for n, x in (*sources, result)])}
<h3>100% crops</h3>{"".join(crops)}{_scores(sources, result, group)}</section>"""


def write(path: Path, sections: Sequence[str]) -> None:
    page = Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    files.write_text(path, page.substitute(sections="\n".join(sections)))
