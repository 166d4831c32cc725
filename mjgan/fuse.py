"""Fuses an infrared frame with a visible one; or two folders of them; or two videos.

Examples:
  mjgan-fuse --ir=thermal.tif --visible=photo.jpg --output=fused.png
  mjgan-fuse --ir=thermal/ --visible=photos/ --output=fused/
  mjgan-fuse --ir=thermal.mp4 --visible=camera.mp4 --transform=rig.json --output=fused.mp4
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from common import parallel, pixels, runtime
from common.cli import batch, options
from common.cli.options import option
from common.errors import FusionError
from common.io import images, video
from mjgan import registration, thermal
from mjgan.footage import Footage, partners
from mjgan.fusion import Fuser
from mjgan.transform import Transform


@dataclass(frozen=True)
class _Sources:
    ir: str = option("", "The infrared image, folder or video: 8-bit, raw counts or temperatures.")
    visible: str = option("", "The visible image, folder or video.")


@dataclass(frozen=True)
class Options(batch.Options, _Sources):
    ir_range: str = option("", "LOW,HIGH: the infrared values that become black and white.")
    transform: str = option("", "A saved transform to use, in place of registering.")
    save_transform: str = option("", "Save the transform that is used, for a fixed rig.")
    fps: float = option(30.0, "Frames a second, for a video made from frame sequences.", least=0.1)

    @functools.cached_property
    def saved_transform(self) -> Transform:
        return Transform.load(self.transform)

    def fuser(self, transform: Transform | None) -> Fuser:
        try:
            low, high = map(float, self.ir_range.split(",")) if self.ir_range else (0, 1)
        except ValueError as error:
            raise FusionError(f"--ir_range={self.ir_range}: must be LOW,HIGH") from error
        return Fuser(self.model, transform, (low, high) if self.ir_range else None)


def _transform(flags: Options, pairs: Iterator[registration.Pair], name: str) -> Transform:
    if flags.transform:
        return flags.saved_transform
    if flags.align:
        transform = registration.calibrate(pairs, name)
        if not transform.is_plain:
            options.note(f"{name}: registered to the visible frame.")
        return transform
    return Transform.between(*next(pairs), name)


def _section(
    title: str, flags: Options, transform: Transform, pair: registration.Pair, fused: np.ndarray
) -> str:
    from common import report

    ir = transform.apply(thermal.picture(pixels.grey(pair[0])))
    label = runtime.load("mjgan", flags.model).label
    return report.section(title, label, [("Infrared", ir), ("Visible", pair[1])], fused, "ir")


def _fuse_files(flags: Options, ir_path: Path, visible_path: Path, output: Path) -> str:
    """Writes one result, and returns its section of the report."""
    for path in (ir_path, visible_path):
        if len(images.pages(path)) > 1:
            raise FusionError(f"{path}: has several pages; name a video as the output")
    ir, visible = parallel.ahead(images.read, [ir_path, visible_path])
    transform = _transform(flags, iter([(ir, visible)]), str(ir_path))
    fused = flags.fuser(transform)(ir, visible, str(ir_path))
    images.write(output, fused, images.header(visible_path).tags)
    if flags.save_transform:
        transform.save(flags.save_transform)
    title = f"{ir_path.name} and {visible_path.name}"
    return _section(title, flags, transform, (ir, visible), fused) if flags.report else ""


def _fuse_video(flags: Options, footage: Footage) -> str:
    transform = _transform(flags, footage.samples(), flags.ir)
    fuser = flags.fuser(transform)
    shown: list[str] = []

    def fuse(pair: registration.Pair) -> np.ndarray:
        fused = fuser(*pair, flags.ir)
        if flags.report and not shown:
            shown.append(_section(f"{flags.output}, first frame", flags, transform, pair, fused))
        return fused

    # One frame at a time and in order, but beside the decoding and encoding of its neighbours.
    frames = batch.progress(parallel.ahead(fuse, footage, 1), footage.count, "frame")
    video.write(Path(flags.output), frames, footage.rate or flags.fps)
    if flags.save_transform:
        transform.save(flags.save_transform)
    return "".join(shown)


def _jobs(flags: Options) -> list[batch.Job]:
    if flags.save_transform:
        raise FusionError("--save_transform: for folders, use mjgan-calibrate")
    pairs, _ = partners(Path(flags.ir), Path(flags.visible))
    if not pairs:
        raise FusionError(f"{flags.ir}: has no image with the same name as one in {flags.visible}")
    if any(Path(flags.output).resolve() == Path(x).resolve() for x in (flags.ir, flags.visible)):
        raise FusionError(f"{flags.output}: is one of the inputs; choose another output")
    jobs = []
    for stem, pair in pairs.items():
        output = Path(flags.output, f"{stem}.{flags.format}")
        run = functools.partial(_fuse_files, flags, *pair, output)
        jobs.append(batch.Job(stem, output, pair, run))
    return jobs


def fuse(flags: Options, arguments: list[str]) -> None:
    if arguments or not (flags.ir and flags.visible and flags.output):
        raise FusionError("give --ir, --visible and --output; --help has examples")
    ir, visible, output = Path(flags.ir), Path(flags.visible), Path(flags.output)
    model = flags.fuser(None).model
    outputs = [output, *map(Path, filter(None, [flags.save_transform]))]
    inputs = [ir, visible, Path(flags.transform)]
    if output.suffix.lower() in video.WRITTEN:
        flags.check_single(outputs, inputs)
        flags.write_report([_fuse_video(flags, Footage(ir, visible))])
        print(output)
    elif ir.is_dir() and visible.is_dir():
        batch.run(_jobs(flags), flags, None if model.is_plus else 1)
    elif {ir.suffix.lower(), visible.suffix.lower()} & video.SUFFIXES:
        raise FusionError(f"{output}: a video's name must end in {' '.join(sorted(video.WRITTEN))}")
    else:
        images.check_format(output)
        flags.check_single(outputs, inputs)
        flags.write_report([_fuse_files(flags, ir, visible, output)])
        print(output)
    options.note(f"Fused by {model.label}.")


def main() -> None:
    options.run(Options, fuse, __doc__, mute=True)


if __name__ == "__main__":
    main()
