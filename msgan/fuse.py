"""Fuses frames focused at different depths into one sharp picture.

Give the frames, a folder of them, a multi-page TIFF, a video of a sweep, or a folder of stacks.

Examples:
  msgan-fuse --output=sharp.tif frames/
  msgan-fuse --output=sharp.jpg --depth_map=depth.png near.jpg middle.jpg far.jpg
  msgan-fuse --output=results/ --format=tif stacks/
"""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from common import pixels, runtime
from common.cli import batch, options
from common.cli.options import option
from common.errors import FusionError
from common.io import files, images
from msgan import sources
from msgan.stacking import Stack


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


@dataclass(frozen=True)
class Outputs:
    image: Path
    depth: Path | None
    aligned: Path | None


def _fuse_stack(flags: Options, inputs: list[Path], outputs: Outputs) -> str:
    """Writes one stack's outputs, and returns its section of the report."""
    paths = [x for path in inputs for x in (sources.in_folder(path) if path.is_dir() else [path])]
    frames = sources.Frames(paths)
    if len(frames) < 2:
        raise FusionError(
            f"{inputs[0]}: a stack needs two frames or more, and this has {len(frames)}"
        )
    numbered = enumerate(frames.owners)
    saved = (
        [outputs.aligned / f"{n:03}_{x.stem}.tif" for n, x in numbered] if outputs.aligned else []
    )
    written = [outputs.image, *filter(None, [outputs.depth]), *saved]
    files.check_outputs(written, paths, flags.overwrite)
    for path in written:
        images.check_format(path)

    model, reference = runtime.load("msgan", flags.model), frames.index(flags.reference)
    stack = Stack(frames, reference if flags.align else None)
    image, depth = stack.fuse(model, with_depth=bool(outputs.depth))
    if outputs.depth and depth is not None:
        images.write(outputs.depth, pixels.rescale(depth, 65535, np.uint16))
    shown = {0, len(frames) // 2, len(frames) - 1} if flags.report else set()
    pictures = []
    for index, frame in enumerate(stack.aligned() if saved or shown else []):
        if saved:
            images.write(saved[index], frame, frames.tags(index), result=False)
        if index in shown:
            pictures.append((f"{frames.owners[index].name} (frame {index})", frame))
    # Last, because a batch takes this file to mean that the stack is done.
    images.write(outputs.image, image, frames.tags(reference))
    if not flags.report:
        return ""
    from common import report

    title = f"{outputs.image.name}, from {len(frames)} frames"
    return report.section(title, model.label, pictures, image, "focus")


def _jobs(flags: Options, inputs: list[Path]) -> list[batch.Job]:
    """One job for each stack in a folder of stacks; none if the input is a single stack."""
    folder = inputs[0]
    if len(inputs) > 1 or not folder.is_dir():
        return []
    if Path(flags.output).suffix.lower() in images.SUFFIXES:
        return []
    ours = {Path(x).resolve() for x in (flags.output, flags.depth_map, flags.save_aligned) if x}
    entries = [x for x in files.visible_entries(folder) if x.resolve() not in ours]
    stacks = [x for x in entries if sources.is_stack(x)]
    names = [x.name if x.is_dir() else x.stem for x in stacks]
    jobs = []
    for name, entry in zip(names, stacks, strict=True):
        name = name if names.count(name) == 1 else entry.name
        outputs = Outputs(
            Path(flags.output, f"{name}.{flags.format}"),
            Path(flags.depth_map, f"{name}_depth.png") if flags.depth_map else None,
            Path(flags.save_aligned, name) if flags.save_aligned else None,
        )
        run = functools.partial(_fuse_stack, flags, [entry], outputs)
        jobs.append(batch.Job(name, outputs.image, [entry], run))
    return jobs


def fuse(flags: Options, arguments: list[str]) -> None:
    if not arguments or not flags.output:
        raise FusionError("give --output and the frames; --help has examples")
    model = runtime.load("msgan", flags.model)
    if flags.depth_map and not model.is_plus:
        raise FusionError(
            "--depth_map: the paper model paints new pixels, and has no depth to give"
        )
    inputs = [Path(argument) for argument in arguments]
    if jobs := _jobs(flags, inputs):
        batch.run(jobs, flags, threads=1)
    else:
        flags.check_single([], inputs)
        extras = (Path(x) if x else None for x in (flags.depth_map, flags.save_aligned))
        outputs = Outputs(Path(flags.output), *extras)
        flags.write_report([_fuse_stack(flags, inputs, outputs)])
        print(flags.output)
    options.note(f"Fused by {model.label}.")


def main() -> None:
    options.run(Options, fuse, __doc__, mute=True)


if __name__ == "__main__":
    main()
