"""Scores fused images against their two sources, A and B. For infrared, A is the infrared one.

Examples:
  fusion-score --fused=fused.png --metrics=ir ir.png visible.png
  fusion-score --fused=ours/ --fused=theirs/ --metrics=focus --format=csv a/ b/
  fusion-score --set=tno_cddfuse --metrics=cddfuse --fused=ours/ --fused=theirs/ --format=latex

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
from common.comparison import markup, statistics
from common.comparison.page import Page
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
    format: str = option(
        "table", "How to print the scores.", ["table", "csv", "json", "markdown", "latex"]
    )
    set: str = option("", "A data set by name, in place of the two sources.")
    against: str = option("", "One of --fused: adds a paired test of each other against it.")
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


def _of_set(name: str, fused: list[Path]) -> tuple[dict[str, list[Path]], list[str]]:
    """The jobs of a set's test split, and their scenes."""
    from common.data import datasets  # Imported late: its downloader is slow to load.

    roles = {x["role"] for x in datasets.manifest().get(name, [])}
    wanted = ["ir", "vis"] if "ir" in roles else ["a", "b"]
    if not roles >= set(wanted):
        usable = [n for n, rows in datasets.manifest().items() if rows[0]["role"] in ("ir", "a")]
        raise FusionError(f"--set={name}: choose from {' '.join(usable)}")
    samples = [x for x in datasets.load(name, "test", wanted) if "c" not in x.paths]
    results = folders.pair_folders(fused, names=[x.id for x in samples])
    jobs = {x.id: [*(x.paths[role] for role in wanted), *results[x.id]] for x in samples}
    return jobs, [x.scene for x in samples]


def _jobs(flags: Options, sources: list[str]) -> tuple[dict[str, list[Path]], list[str]]:
    """Each job's paths by name, and the scenes. Means over different images would not compare."""
    paths = [Path(path) for path in (*sources, *filter(None, [flags.truth]), *flags.fused)]
    if flags.set:
        return _of_set(flags.set, paths)
    if not paths[0].is_dir():
        return {paths[0].stem: paths}, [paths[0].stem]
    if not (paired := folders.pair_folders(paths, required=paths[-len(flags.fused) :])):
        raise FusionError(f"{paths[-1]}: holds no images")
    return paired, list(paired)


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


def _print(rows: text_tables.Rows, form: str, page: Page | None = None) -> None:
    """A page is what the table and markup formats show, if there is one."""
    if form in ("csv", "json"):
        text = (text_tables.as_csv if form == "csv" else text_tables.as_json)(rows)
    elif form == "table":
        text = markup.as_text(page) if page else text_tables.as_table(rows)
    else:
        text = (markup.as_latex if form == "latex" else markup.as_markdown)(
            page or Page("Metrics", rows, {})
        )
    print(text, end="")


def _check(flags: Options, sources: list[str]) -> None:
    if len(sources) != (0 if flags.set else 2) or not flags.fused:
        raise FusionError("give --fused, and either the two sources or --set; --help has examples")
    if flags.against and Path(flags.against) not in map(Path, flags.fused):
        raise FusionError(f"--against={flags.against}: must be one of --fused")
    if flags.each and flags.format in ("markdown", "latex"):
        raise FusionError(f"--each: is too long for --format={flags.format}; take csv")


def score(flags: Options, sources: list[str]) -> None:
    if flags.list:
        return _print(_catalogue(), flags.format)
    _check(flags, sources)
    names = metrics.resolve(flags.metrics or ("all,PSNR,SSIM" if flags.truth else "all"))
    jobs, scenes = _jobs(flags, sources)
    in_folders = bool(flags.set) or Path(sources[0]).is_dir()
    scoring = parallel.ordered_map(lambda job: _score(job, names, bool(flags.truth)), jobs.values())
    by_method = list(zip(*parallel.progress(scoring, "image", total=len(jobs)), strict=True))
    is_page = flags.format in ("markdown", "latex")
    others = (
        dict(zip(map(Path, flags.fused), by_method, strict=True)).get(Path(flags.against))
        if flags.against
        else None
    )

    rows: list[dict[str, Any]] = []
    for method, found in zip(flags.fused, by_method, strict=True):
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
        if is_page or others:
            rows[-1] |= statistics.columns(found, scenes, None if found is others else others)
    if flags.format == "json" and len(rows) == 1 and not in_folders:
        return print(text_tables.as_json(by_method[0][0]), end="")
    page = _page(flags, rows, names) if is_page or (others and not flags.each) else None
    _print(rows, flags.format, page)


def _page(flags: Options, rows: text_tables.Rows, names: list[str]) -> Page:
    """A row takes its folder's name, if no other has it."""
    short = {Path(x): Path(x).absolute().name for x in flags.fused}
    if len(set(short.values())) < len(short):
        short = {Path(x): x for x in flags.fused}
    named = [{**row, "method": short[Path(row["method"])]} for row in rows]
    title, against = (
        f"Scores on {flags.set}" if flags.set else "Scores",
        short.get(Path(flags.against), ""),
    )
    return Page(title, named, metrics.directions(names), metrics.evaluator_notes(names), against)


def main() -> None:
    entry.run(Options, score, __doc__, mute=True)


if __name__ == "__main__":
    main()
