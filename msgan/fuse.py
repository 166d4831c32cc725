"""Fuses frames focused at different depths into one sharp picture.

Give the frames, a folder of them, a multi-page TIFF, an ImageJ or OME hyperstack, a video of a
sweep, or a folder of stacks.

Examples:
  msgan-fuse --output=sharp.tif frames/
  msgan-fuse --output=sharp.jpg --depth_map=depth.png near.jpg middle.jpg far.jpg
  msgan-fuse --output=results/ --format=tif stacks/
  msgan-fuse --output=results/ monday/* tuesday/*
  msgan-fuse --output=results/ --split DCIM/100NIKON/
  msgan-fuse --output=flat.ome.tif --focus_channel=0 --depth_map=height.ome.tif cells.ome.tif
"""

import functools
import logging
from collections.abc import Sequence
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
from msgan.stacking import Handling, Model

log = logging.getLogger(__name__)

# The flags that change a result.
_DECISIVE = ("align", "reference", "motion", "match_exposure", "crop", "focus_channel")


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
    focus_channel: str = option(
        "", "The channel of a hyperstack, numbered from 0, that decides the focus for all."
    )
    split: bool = option(False, "Cut one folder into stacks, at pauses and changes of scene.")


def _handling(flags: Options, owners: Sequence[Path]) -> Handling:
    reference = jobs.frame_number(owners, flags.reference)
    return Handling(flags.align, reference, flags.motion, flags.match_exposure, flags.crop)


def _hyperstack_job(
    flags: Options, frames: FrameSource, outputs: jobs.Outputs, model: Model, is_batch: bool
) -> Job | None:
    # Imported late: a stack of JPEGs should not wait for the TIFF library.
    from common.io import hyperstack
    from msgan import hyperstack_jobs

    if not (found := hyperstack.find(frames.paths)):
        return None
    channel = int(flags.focus_channel) if flags.focus_channel else None
    outputs = hyperstack_jobs.for_batch(outputs, found) if is_batch else outputs
    hyperstack_jobs.check(outputs, found, channel)
    owners = hyperstack_jobs.owners(found)
    handling = _handling(flags, owners[: found[0].places.shape[2]])
    how = model, handling, bool(flags.report), channel
    run = functools.partial(hyperstack_jobs.fuse_hyperstacks, found, outputs, *how)
    return Job(list(dict.fromkeys([*frames.paths, *owners])), outputs.files(owners), run)


def _job(
    flags: Options, inputs: list[Path], outputs: jobs.Outputs, model: Model, is_batch: bool
) -> Job:
    frames = FrameSource.open(*inputs)
    is_tiff = formats.suffix(frames.paths[0]) in formats.TIFF
    if is_tiff and (job := _hyperstack_job(flags, frames, outputs, model, is_batch)):
        return job
    if flags.focus_channel:
        raise FusionError(
            f"{inputs[0]}: is not an ImageJ or OME hyperstack, so has no --focus_channel"
        )
    how = model, _handling(flags, frames.owners), bool(flags.report)
    run = functools.partial(jobs.fuse_files, frames, outputs, *how)
    return Job(frames.paths, outputs.files(frames.owners), run)


def _stacks(flags: Options, inputs: list[Path]) -> dict[str, list[Path]]:
    """The batch's stacks by name, if the output is a folder; otherwise none."""
    output = Path(flags.output)
    ours = [Path(x) for x in (flags.output, flags.depth_map, flags.save_aligned) if x]
    if formats.suffix(output) in formats.WRITTEN:
        if flags.split:
            raise FusionError(f"{output}: --split makes several results, so name a folder")
        return {}
    if flags.split:
        return sources.split_stacks(inputs, ours)
    stacks = sources.find_stacks(inputs, ours)
    is_folder = not output.suffix or flags.output.endswith("/") or output.is_dir()
    if not is_folder and list(stacks.values()) == inputs[:1]:
        return {}  # One stack, and a suffix that is mistyped.
    return {name: [path] for name, path in stacks.items()}


def _batch_outputs(flags: Options, name: str) -> jobs.Outputs:
    return jobs.Outputs(
        Path(flags.output, f"{name}.{flags.format}"),
        Path(flags.depth_map, f"{name}_depth.png") if flags.depth_map else None,
        Path(flags.save_aligned, name) if flags.save_aligned else None,
    )


def fuse(flags: Options, arguments: list[str]) -> None:
    if not arguments or not flags.output:
        raise FusionError("give --output and the frames; --help has examples")
    if flags.focus_channel and not flags.focus_channel.isdecimal():
        raise FusionError(f"--focus_channel={flags.focus_channel}: must be a number from 0")
    needs_depth = (f"--{x}" for x in ("depth_map", "focus_channel") if getattr(flags, x))
    model = fusion.load(flags.model, next(needs_depth, ""))
    inputs = [Path(argument) for argument in arguments]
    if stacks := _stacks(flags, inputs):
        plans = {
            name: functools.partial(_job, flags, paths, _batch_outputs(flags, name), model, True)
            for name, paths in stacks.items()
        }
        settings = {"model": model.exported.checksum} | {x: getattr(flags, x) for x in _DECISIVE}
        batch.run_many(plans, flags, settings, threads=1)
    else:
        extras = (Path(x) if x else None for x in (flags.depth_map, flags.save_aligned))
        outputs = jobs.Outputs(Path(flags.output), *extras)
        batch.run_one(_job(flags, inputs, outputs, model, is_batch=False), flags)
    log.info("Fused by %s.", model.exported.label)


def main() -> None:
    entry.run(Options, fuse, __doc__, mute=True)


if __name__ == "__main__":
    main()
