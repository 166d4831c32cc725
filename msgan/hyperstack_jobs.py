"""Fuses a microscope's file, and writes the results as files of the same kind."""

import itertools
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from common import pixels
from common.errors import FusionError
from common.frame import Frame
from common.io import formats, hyperstack, images, tags
from common.io.hyperstack import Fused, Hyperstack
from common.result import Result
from msgan import jobs, projection
from msgan.jobs import Outputs
from msgan.stacking import Handling, Model, Stack

log = logging.getLogger(__name__)


def owners(sources: Sequence[Hyperstack]) -> list[Path]:
    """Each plane's file: by image, then time, then channel, then depth."""
    return [x.planes[place].path for x in sources for place in x.places.flat]


def _is_tiff(path: Path) -> bool:
    return formats.suffix(path) in formats.TIFF


def for_batch(outputs: Outputs, sources: Sequence[Hyperstack]) -> Outputs:
    """A batch has one format for all its results, but only TIFF holds channels and times."""
    if not _is_tiff(outputs.image) and [x.places.shape[:2] for x in sources] == [(1, 1)]:
        return outputs
    depth = outputs.depth and outputs.depth.with_suffix(".tif")
    return Outputs(outputs.image.with_suffix(".tif"), depth, outputs.aligned)


def check(outputs: Outputs, sources: Sequence[Hyperstack], focus_channel: int | None) -> None:
    """Refuses a format that would lose some of the results."""
    pictures = sum(len(x.places) for x in sources)
    maps = pictures if focus_channel is not None else sum(x.places[..., 0].size for x in sources)
    for path, count in ((outputs.image, pictures), (outputs.depth, maps)):
        if path and count > 1 and not _is_tiff(path):
            raise FusionError(
                f"{path}: holds one picture, and {sources[0].paths[0]} gives {count}; write a .tif"
            )


def _depths(source: Hyperstack, planes: projection.Planes, is_tiff: bool) -> Fused:
    step, count = source.calibration.z_step, source.places.shape[2]

    def convert(depth: Frame) -> Frame:
        if step and is_tiff:
            return Frame(depth.pixels * np.float32(step))
        return jobs.depth_picture(depth.pixels, count)

    return Fused(source, projection.changed(planes, convert), is_depth=True)


def _write(path: Path, results: Sequence[Fused]) -> None:
    if _is_tiff(path):
        hyperstack.write(path, results)
        return
    ((source, (channels,), is_depth),) = results
    frames = [plane() for plane in channels]
    picture = frames[0] if is_depth else projection.composite(source, frames)
    images.write(path, picture, tags.read(source.paths[0]))


def fuse_hyperstacks(
    sources: Sequence[Hyperstack],
    outputs: Outputs,
    model: Model,
    handling: Handling,
    keep_sources: bool,
    focus_channel: int | None,
) -> Result:
    """A report shows the first time point, in the channel that decides or else the first."""
    all_owners, lead = owners(sources), focus_channel or 0
    saved = zip(all_owners, outputs.aligned_files(all_owners), strict=False)
    shown: list[Stack] = []

    def visit(stacks: list[Stack]) -> None:
        if keep_sources and not shown:
            shown.append(stacks[lead])
        for stack in stacks:
            if own := list(itertools.islice(saved, len(stack.names))):
                jobs.save_aligned(stack, *zip(*own, strict=True))

    how = model, handling, focus_channel, bool(outputs.depth), visit
    results = [projection.project(source, *how) for source in sources]
    pairs, image = list(zip(sources, results, strict=True)), results[0].images[0][lead]()
    formats.output_format(outputs.image, pixels.size(image.pixels))
    if path := outputs.depth:
        _write(path, [_depths(source, x.depths, _is_tiff(path)) for source, x in pairs])
        known, count = sources[0].calibration, sources[0].places.shape[2]
        if known.z_step:
            deepest = f"{known.z_step * (count - 1):g} {known.z_unit}"
            scale = f"holds 0 to {deepest}" if _is_tiff(path) else f"is white at {deepest}"
            log.info("%s: %s from the first plane.", path, scale)
    _write(outputs.image, [Fused(source, x.images) for source, x in pairs])
    samples = [
        x.cut(results[0].area) for own in shown for x in jobs.samples(own, all_owners, image)
    ]
    title = f"{outputs.image.name}, from {sources[0].places.shape[2]} planes"
    return Result(title, image, model.exported.label, "focus", samples)
