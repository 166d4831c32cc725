"""Scores fused images against their two sources, A and B. For infrared, A is the infrared one.

Examples:
  fusion-score --fused=fused.png --metrics=ir ir.png visible.png
  fusion-score --fused=ours/ --fused=theirs/ --metrics=focus --format=csv a/ b/

Folders are paired by file name, whatever the suffix.
"""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import metrics, parallel, pixels
from common.cli import batch, options, text_tables
from common.cli.options import option
from common.errors import FusionError
from common.io import files, images


@dataclass(frozen=True)
class Options:
    fused: tuple[str, ...] = options.repeated("A fused image or a folder; repeat it to compare.")
    truth: str = option("", "The all-in-focus image or folder. It adds PSNR and SSIM.")
    metrics: str = option("", f"ir, focus, or names between commas: {' '.join(metrics.METRICS)}.")
    format: str = option("table", "How to print the scores.", ["table", "csv", "json"])
    each: bool = option(False, "For folders, print every image's scores as well as the means.")


def _score(paths: list[Path], names: list[str], has_truth: bool) -> list[dict[str, float]]:
    """`paths` holds A, B, the truth if there is one, and then each method's result."""
    found = [metrics.eight_bit(images.read(path), str(path)) for path in paths]
    for path, image in zip(paths, found, strict=True):
        pixels.check_size(image, str(path), found[0], str(paths[0]))
    a, b, *fused = found
    truth = fused.pop(0) if has_truth else None
    return metrics.score_many(a, b, fused, names, truth)


def _matched(folders: list[Path], methods: int) -> dict[str, list[Path]]:
    """Every fused image's fellows. Means over different images would not be comparable."""
    found = [files.by_stem(files.listing(folder, images.SUFFIXES)) for folder in folders]
    stems = dict.fromkeys(stem for paths in found[-methods:] for stem in paths)
    if not stems:
        raise FusionError(f"{folders[-1]}: holds no images")
    for folder, paths in zip(folders, found, strict=True):
        if lacking := [stem for stem in stems if stem not in paths]:
            raise FusionError(f"{folder}: has no image named {lacking[0]}")
    if unused := [stem for stem in found[0] if stem not in stems]:
        options.note(f"Not scored, having no fused image: {', '.join(unused)}")
    return {stem: [paths[stem] for paths in found] for stem in stems}


def score(flags: Options, sources: list[str]) -> None:
    if len(sources) != 2 or not flags.fused:
        raise FusionError("give --fused and the two sources; --help has examples")
    names = metrics.resolve(flags.metrics or ("all,PSNR,SSIM" if flags.truth else "all"))
    paths = [Path(path) for path in (*sources, *filter(None, [flags.truth]), *flags.fused)]
    in_folders = paths[0].is_dir()
    jobs = _matched(paths, len(flags.fused)) if in_folders else {paths[0].stem: paths}
    scoring = parallel.ahead(lambda job: _score(job, names, bool(flags.truth)), jobs.values())
    scores = list(batch.progress(scoring, len(jobs), "image"))

    rows: list[dict[str, Any]] = []
    for method, found in zip(flags.fused, zip(*scores, strict=True), strict=True):
        for stem, values in zip(jobs, found, strict=True):
            if undefined := [name for name, value in values.items() if math.isnan(value)]:
                options.note(f"{method}, {stem}: NaN, being undefined here: {' '.join(undefined)}")
            if in_folders and flags.each:
                rows.append({"method": method, "image": stem, "images": 1} | values)
        about = {"image": "mean"} if flags.each else {}
        summary = about | {"images": len(found)} if in_folders else {}
        rows.append({"method": method} | summary | metrics.mean(found))
    if flags.format == "json":
        print(
            text_tables.as_json(scores[0][0] if len(rows) == 1 and not in_folders else rows), end=""
        )
    else:
        print((text_tables.as_csv if flags.format == "csv" else text_tables.as_table)(rows), end="")


def main() -> None:
    options.run(Options, score, __doc__, mute=True)


if __name__ == "__main__":
    main()
