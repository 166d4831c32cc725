"""Fuses frames focused at different depths into one sharp picture.

Give the frames, a folder of them, a multi-page TIFF, a video of a sweep, or a folder of stacks.

Examples:
  msgan-fuse --output=sharp.tif frames/
  msgan-fuse --output=sharp.jpg --depth_map=depth.png near.jpg middle.jpg far.jpg
  msgan-fuse --output=results/ --format=tif stacks/
  msgan-fuse --output=results/ monday/* tuesday/*
"""

import functools
import logging
from dataclasses import dataclass
from pathlib import Path

from common.cli import batch, entry
from common.cli.options import option
from common.errors import FusionError
from common.io import formats
from common.io.frames import FrameSource
from common.result import Job
from msgan import fusion, jobs, sources
from msgan.alignment import plan
from msgan.stacking import Handling

log = logging.getLogger(__name__)

_DECISIVE = ("align", "reference", "motion", "match_exposure", "crop")  # Flags that change results.


@dataclass(frozen=True)
class Options(batch.Options):
    reference: str = option(
        "", "The frame whose geometry and tags the result takes: a file, or a number from 0."
    )
    depth_map: str = option(
        "",
        "Also write where each pixel came from, black for the first frame; for a batch, a folder.",
    )
    save_aligned: str = option("", "Also write the aligned frames into this folder, as TIFF.")
    motion: str = option(
        "auto", "How frames may be moved. auto is shift, scale and roll.", list(plan.MOTIONS)
    )
    match_exposure: bool = option(True, "Leave each frame at its own brightness and colour.")
    crop: bool = option(False, "Cut the result to the area that every frame covers.")


def _job(flags: Options, inputs: list[Path], outputs: jobs.Outputs) -> Job:
    frames = FrameSource.open(*inputs)
    reference = jobs.frame_number(frames, flags.reference)
    handling = Handling(flags.align, reference, flags.motion, flags.match_exposure, flags.crop)
    how = flags.model, handling, bool(flags.report)
    run = functools.partial(jobs.fuse_files, frames, outputs, *how)
    return Job(frames.paths, outputs.files(frames), run)


def _plans(flags: Options, inputs: list[Path]) -> batch.Plans:
    """One for each stack, if the output is a folder; otherwise none."""
    output = Path(flags.output)
    if formats.suffix(output) in formats.WRITTEN:
        return {}
    ours = [Path(x) for x in (flags.output, flags.depth_map, flags.save_aligned) if x]
    stacks = sources.find_stacks(inputs, ours)
    is_folder = not output.suffix or flags.output.endswith("/") or output.is_dir()
    if not is_folder and list(stacks.values()) == inputs[:1]:
        return {}  # One stack, and a suffix that is mistyped.
    plans = {}
    for name, path in stacks.items():
        outputs = jobs.Outputs(
            output / f"{name}.{flags.format}",
            Path(flags.depth_map, f"{name}_depth.png") if flags.depth_map else None,
            Path(flags.save_aligned, name) if flags.save_aligned else None,
        )
        plans[name] = functools.partial(_job, flags, [path], outputs)
    return plans


def fuse(flags: Options, arguments: list[str]) -> None:
    if not arguments or not flags.output:
        raise FusionError("give --output and the frames; --help has examples")
    model = fusion.load(flags.model, "--depth_map" if flags.depth_map else "")
    inputs = [Path(argument) for argument in arguments]
    if plans := _plans(flags, inputs):
        settings = {"model": model.exported.checksum} | {x: getattr(flags, x) for x in _DECISIVE}
        batch.run_many(plans, flags, settings, threads=1)
    else:
        extras = (Path(x) if x else None for x in (flags.depth_map, flags.save_aligned))
        batch.run_one(_job(flags, inputs, jobs.Outputs(Path(flags.output), *extras)), flags)
    log.info("Fused by %s.", model.exported.label)


def main() -> None:
    entry.run(Options, fuse, __doc__, mute=True)


if __name__ == "__main__":
    main()
