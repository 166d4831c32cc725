"""Scores fused images against their two sources, A and B. For infrared, A is the infrared one.

Examples:
  fusion-score --fused=fused.png --metrics=ir ir.png visible.png
  fusion-score --fused=ours/ --fused=theirs/ --metrics=focus --format=csv a/ b/

Folders are paired by file name, whatever the suffix.
"""

import logging
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from common import metrics, parallel, pixels
from common.cli import entry, options, text_tables
from common.cli.options import option
from common.errors import FusionError
from common.frame import Frame
from common.io import folders, frames
from common.metrics import depth

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    fused: tuple[str, ...] = options.repeated("A fused image or a folder; repeat it to compare.")
    truth: str = option("", "The all-in-focus image or folder. It adds PSNR and SSIM.")
    metrics: str = option("", "ir, focus, cddfuse, tang, or names between commas; see --list.")
    format: str = option("table", "How to print the scores.", ["table", "csv", "json"])
    each: bool = option(False, "For folders, print every image's scores as well as the means.")
    list: bool = option(False, "List the metrics, with group, direction and source, and stop.")


def _cut_to_valid(found: list[Frame]) -> list[Frame]:
    """The metrics cannot skip pixels, so a rim without data is cut off and a hole is refused."""
    if not (masks := [frame.valid for frame in found if frame.valid is not None]):
        return found
    left, top, width, height = cv2.boundingRect(np.logical_and.reduce(masks).view(np.uint8))
    inside = np.s_[top : top + height, left : left + width]
    for frame in found:
        if frame.valid is not None and not (width and frame.valid[inside].all()):
            raise FusionError(
                f"{frame.name}: has pixels with no data; crop the images to avoid them"
            )
    return [Frame.of(x.pixels[inside], x.name, stated_white=x.stated_white) for x in found]


def _score(paths: list[Path], names: list[str], has_truth: bool) -> list[dict[str, float]]:
    """`paths` holds A, B, the truth if there is one, and then each method's result."""
    found = [frames.read_single(path) for path in paths]
    for frame in found:
        pixels.check_size(frame.pixels, frame.name, found[0].pixels, found[0].name)
    a, b, *fused = depth.eight_bit(_cut_to_valid(found), names)
    del found  # Deep originals would double the memory that scoring takes.
    truth = fused.pop(0) if has_truth else None
    return metrics.score_many(a, b, fused, names, truth)


def _matched(paths: list[Path], methods: int) -> dict[str, list[Path]]:
    """Every fused image's partners. Means over different images would not be comparable."""
    if not (paired := folders.pair_folders(paths, required=paths[-methods:])):
        raise FusionError(f"{paths[-1]}: holds no images")
    return paired


def _catalogue() -> text_tables.Rows:
    return [
        {
            "metric": name,
            "group": x.group,
            "better": "higher" if x.higher_is_better else "lower",
            "source": x.citation,
        }
        for name, x in metrics.EVERY.items()
    ]


def _print(rows: text_tables.Rows, form: str) -> None:
    as_text: dict[str, Any] = {
        "table": text_tables.as_table,
        "csv": text_tables.as_csv,
        "json": text_tables.as_json,
    }
    print(as_text[form](rows), end="")


def score(flags: Options, sources: list[str]) -> None:
    if flags.list:
        return _print(_catalogue(), flags.format)
    if len(sources) != 2 or not flags.fused:
        raise FusionError("give --fused and the two sources; --help has examples")
    names = metrics.resolve(flags.metrics or ("all,PSNR,SSIM" if flags.truth else "all"))
    paths = [Path(path) for path in (*sources, *filter(None, [flags.truth]), *flags.fused)]
    in_folders = paths[0].is_dir()
    jobs = _matched(paths, len(flags.fused)) if in_folders else {paths[0].stem: paths}
    scoring = parallel.ordered_map(lambda job: _score(job, names, bool(flags.truth)), jobs.values())
    scores = list(parallel.progress(scoring, len(jobs), "image"))

    rows: list[dict[str, Any]] = []
    for method, found in zip(flags.fused, zip(*scores, strict=True), strict=True):
        for stem, values in zip(jobs, found, strict=True):
            if undefined := [name for name, value in values.items() if math.isnan(value)]:
                log.warning(
                    "%s, %s: NaN, being undefined here: %s", method, stem, " ".join(undefined)
                )
            if in_folders and flags.each:
                rows.append({"method": method, "image": stem, "images": 1} | values)
        about = {"image": "mean"} if flags.each else {}
        summary = about | {"images": len(found)} if in_folders else {}
        rows.append({"method": method} | summary | metrics.mean(found))
    if flags.format == "json" and len(rows) == 1 and not in_folders:
        return print(text_tables.as_json(scores[0][0]), end="")
    _print(rows, flags.format)


def main() -> None:
    entry.run(Options, score, __doc__, mute=True)


if __name__ == "__main__":
    main()
