"""Fuses an infrared frame with a visible one; or two folders of them; or two videos.

Examples:
  mjgan-fuse --ir=thermal.tif --visible=photo.jpg --output=fused.png
  mjgan-fuse --ir=thermal/ --visible=photos/ --output=fused/
  mjgan-fuse --ir=thermal.mp4 --visible=camera.mp4 --transform=rig.json --output=fused.mp4
"""

import functools
import logging
from dataclasses import dataclass
from pathlib import Path

from common.cli import batch, entry
from common.cli.options import option
from common.errors import FusionError
from common.io import files, folders, formats
from common.result import Job
from mjgan import jobs, sources
from mjgan.fusion import Fuser
from mjgan.registration.transform import Transform

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Sources:
    ir: str = option("", "The infrared image, folder or video: 8-bit, raw counts or temperatures.")
    visible: str = option("", "The visible image, folder or video.")


@dataclass(frozen=True)
class Options(batch.Options, _Sources):
    ir_range: str = option("", "LOW,HIGH: the infrared values that become black and white.")
    transform: str = option("", "A saved transform to use, in place of registering.")
    save_transform: str = option("", "Save the transform that is used, for a fixed rig.")
    fps: float = option(
        0.0,
        "Frames a second of a sequence. Without it, a sequence keeps step with a video frame by "
        "frame, and two sequences run at 30.",
        minimum=0,
    )

    def method(self) -> jobs.Method:
        try:
            low, high = map(float, self.ir_range.split(",")) if self.ir_range else (0, 1)
        except ValueError as error:
            raise FusionError(f"--ir_range={self.ir_range}: must be LOW,HIGH") from error
        transform = Transform.load(self.transform) if self.transform else None
        return jobs.Method(
            self.model, self.align, transform, (low, high) if self.ir_range else None
        )


def _job(flags: Options, method: jobs.Method, ir: Path, visible: Path, output: Path) -> Job:
    saved = Path(flags.save_transform) if flags.save_transform else None
    how = output, method, saved, bool(flags.report)
    if formats.suffix(output) in formats.WRITTEN_VIDEO:
        footage = sources.Footage(ir, visible, flags.fps or None)
        inputs, run = footage.files, functools.partial(jobs.fuse_video, footage, *how)
    elif formats.is_video(ir) or formats.is_video(visible):
        raise FusionError(f"{output}: a video's name must end in {' '.join(formats.WRITTEN_VIDEO)}")
    else:
        formats.output_format(output)
        inputs, run = [ir, visible], functools.partial(jobs.fuse_files, ir, visible, *how)
    inputs = inputs + [Path(flags.transform)] * bool(flags.transform)
    return Job(inputs, [output, *filter(None, [saved])], run)


def _plans(flags: Options, method: jobs.Method, ir: Path, visible: Path) -> batch.Plans:
    output = Path(flags.output)
    if flags.save_transform:
        raise FusionError("--save_transform: for folders, use mjgan-calibrate")
    files.check_not_input(output, [ir, visible])
    for path in dict.fromkeys([*folders.entries(ir), *folders.entries(visible)]):
        is_folder = path.is_dir() and path.resolve() not in {
            x.resolve() for x in (ir, visible, output)
        }
        if is_folder or formats.is_video(path) or not (path.exists() or folders.is_still(path)):
            log.warning(
                "%s: left out, as a batch takes only the pictures in the folder itself.", path
            )
    if not (pairs := sources.pair_files(ir, visible)):
        raise FusionError(f"{ir}: has no image with the same name as one in {visible}")
    return {
        name: functools.partial(
            _job, flags, method, ir_file, visible_file, output / f"{name}.{flags.format}"
        )
        for name, (ir_file, visible_file) in pairs.items()
    }


def fuse(flags: Options, arguments: list[str]) -> None:
    if arguments or not (flags.ir and flags.visible and flags.output):
        raise FusionError("give --ir, --visible and --output; --help has examples")
    ir, visible, output = Path(flags.ir), Path(flags.visible), Path(flags.output)
    method = flags.method()
    model = Fuser(method.model, ir_range=method.ir_range).model  # Checks both before any work.
    if ir.is_dir() and visible.is_dir() and formats.suffix(output) not in formats.WRITTEN_VIDEO:
        settings = {
            "model": model.exported.checksum,
            "align": flags.align,
            "ir_range": method.ir_range,
        }
        batch.run_many(_plans(flags, method, ir, visible), flags, settings, model.pairs_at_once)
    else:
        batch.run_one(_job(flags, method, ir, visible, output), flags)
    log.info("Fused by %s.", model.exported.label)


def main() -> None:
    entry.run(Options, fuse, __doc__, mute=True)


if __name__ == "__main__":
    main()
