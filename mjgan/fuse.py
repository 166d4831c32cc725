"""Shows a thermal camera's file, or fuses it with a photograph; likewise folders and videos.

Examples:
  mjgan-fuse --ir=FLIR0001.jpg --output=heat.png
  mjgan-fuse --ir=DCIM/ --output=fused/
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
from common.result import Job, Result
from mjgan import jobs, pairing, sources
from mjgan.fusion import Fuser
from mjgan.registration.transform import Transform
from mjgan.thermal import palettes, reading

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Sources:
    ir: str = option(
        "",
        "The thermal file, folder or video: a FLIR or DJI JPEG, a CSV of temperatures, counts, or "
        "a picture in grey or false colour.",
    )
    visible: str = option("", "The visible image, folder or video, unless --ir holds it.")


@dataclass(frozen=True)
class Options(batch.Options, _Sources):
    view: str = option(
        "auto",
        "auto is heat for a camera's radiometric file or a frame by itself, and otherwise natural.",
        ["auto", *jobs.VIEWS],
    )
    palette: str = option("iron", "The colours of the heat and overlay views.", palettes.NAMES)
    legend: bool = option(True, "The picture alone, with no scale or markers.")
    ir_range: str = option("", "LOW,HIGH: the thermal values at the ends of the scale.")
    emissivity: str = option("", "Above 0 and at most 1, in place of a FLIR file's own.")
    save_thermal: str = option(
        "",
        "Also save the thermal values as a float TIFF, in degrees Celsius where those are known "
        "and otherwise in counts. For a batch, a folder.",
    )
    transform: str = option("", "A saved transform to use, in place of registering.")
    save_transform: str = option("", "Save the transform that is used, for a fixed rig.")
    fps: float = option(
        0.0,
        "Frames a second of a sequence. Without it, a sequence keeps step with a video frame by "
        "frame, and two sequences run at 30.",
        minimum=0,
    )

    ir_delay: float = option(
        0.0,
        "Seconds that the infrared clip starts after the visible one; negative if before.",
    )

    def method(self) -> jobs.Method:
        try:
            low, high = map(float, self.ir_range.split(",")) if self.ir_range else (0, 1)
        except ValueError as error:
            raise FusionError(f"--ir_range={self.ir_range}: must be LOW,HIGH") from error
        transform = Transform.load(self.transform) if self.transform else None
        try:
            emissivity = float(self.emissivity) if self.emissivity else None
        except ValueError as error:
            raise FusionError(f"--emissivity={self.emissivity}: must be a number") from error
        reading.check_emissivity(emissivity)
        span = (low, high) if self.ir_range else None
        return jobs.Method(
            self.model,
            self.align,
            transform,
            span,
            self.view,
            self.palette,
            self.legend,
            emissivity,
        )


def _outputs(flags: Options, name: str = "") -> jobs.Outputs:
    """Of the one job, or of the job of that name in a batch."""
    transform, thermal = (
        Path(x) if x else None for x in (flags.save_transform, flags.save_thermal)
    )
    if name:
        image = Path(flags.output, f"{name}.{flags.format}")
        return jobs.Outputs(image, None, thermal and thermal / f"{name}.tif")
    if thermal and formats.suffix(thermal) not in (".tif", ".tiff"):
        raise FusionError(f"--save_thermal={thermal}: the name must end in .tif")
    return jobs.Outputs(Path(flags.output), transform, thermal)


def _footage(
    flags: Options, method: jobs.Method, ir: Path, visible: Path | None
) -> sources.Footage | sources.ThermalClip:
    if flags.save_thermal:
        raise FusionError("--save_thermal: saves single frames, and the output is a video")
    if visible:
        return sources.Footage(ir, visible, flags.fps or None, flags.ir_delay, method.emissivity)
    if flags.save_transform or flags.view in ("natural", "overlay"):
        raise FusionError(f"{ir}: by itself, a clip has only --view=heat; give --visible too")
    rate = flags.fps or sources.DEFAULT_RATE
    return sources.ThermalClip(sources.thermal_source(ir), rate, method.emissivity)


def _job(
    flags: Options,
    method: jobs.Method,
    makers: dict[str, None],
    outputs: jobs.Outputs,
    ir: Path,
    visible: Path | None = None,
) -> Job:
    """`makers` gathers what made each result."""
    inputs, how = [*filter(None, [ir, visible])], (outputs, method, bool(flags.report))
    if formats.suffix(outputs.image) in formats.WRITTEN_VIDEO:
        footage = _footage(flags, method, ir, visible)
        inputs, work = footage.files, functools.partial(jobs.fuse_video, footage, *how)
    elif any(map(formats.is_video, inputs)):
        endings = " ".join(formats.WRITTEN_VIDEO)
        raise FusionError(f"{outputs.image}: a video's name must end in {endings}")
    else:
        formats.output_format(outputs.image)
        work = functools.partial(jobs.fuse_files, ir, visible, *how, not flags.visible)

    def run() -> Result:
        result = work()
        makers[result.model] = None
        return result

    inputs = inputs + [Path(flags.transform)] * bool(flags.transform)
    return Job(inputs, [*filter(None, outputs)], run)


def _paired(ir: Path, visible: Path, output: Path) -> pairing.Pairs:
    ours = {x.resolve() for x in (ir, visible, output)}
    for path in dict.fromkeys([*folders.entries(ir), *folders.entries(visible)]):
        is_folder = path.is_dir() and path.resolve() not in ours
        if is_folder or formats.is_video(path) or not (path.exists() or folders.is_still(path)):
            log.warning(
                "%s: left out, as a batch takes only the pictures in the folder itself.", path
            )
    if not (pairs := pairing.pair_files(ir, visible)):
        raise FusionError(f"{ir}: has no image with the same name or number as one in {visible}")
    return pairs


def _batch(flags: Options, ir: Path, visible: Path | None) -> pairing.Pairs:
    output = Path(flags.output)
    if flags.save_transform:
        raise FusionError("--save_transform: for folders, use mjgan-calibrate")
    for folder in filter(None, (flags.output, flags.save_thermal)):
        if formats.suffix(Path(folder)) in formats.WRITTEN and not Path(folder).is_dir():
            raise FusionError(f"{folder}: names a picture, but a batch is written to a folder")
        files.check_not_input(Path(folder), filter(None, [ir, visible]))
    if visible:
        return _paired(ir, visible, output)
    if not (shots := pairing.on_card(ir, output)):
        raise FusionError(f"{ir}: holds no thermal pictures")
    return shots


def fuse(flags: Options, arguments: list[str]) -> None:
    if arguments or not (flags.ir and flags.output):
        raise FusionError("give --ir and --output, and any --visible; --help has examples")
    ir, visible = Path(flags.ir), Path(flags.visible) if flags.visible else None
    is_clip = formats.suffix(Path(flags.output)) in formats.WRITTEN_VIDEO
    if flags.ir_delay and not (is_clip and visible):
        raise FusionError("--ir_delay: is for two clips, with a video as the output")
    method = flags.method()
    model = Fuser(method.model, ir_range=method.ir_range).model  # Checks both before any work.
    makers: dict[str, None] = {}
    job = functools.partial(_job, flags, method, makers)
    if ir.is_dir() and (not visible or visible.is_dir()) and not is_clip:
        plans = {
            name: functools.partial(job, _outputs(flags, name), *paths)
            for name, paths in _batch(flags, ir, visible).items()
        }
        # The transform's file is one of each job's inputs.
        settings = vars(method) | {"model": model.exported.checksum, "transform": None}
        batch.run_many(plans, flags, settings, model.pairs_at_once)
    else:
        batch.run_one(job(_outputs(flags), ir, visible), flags)
    for maker in makers:
        log.info("Fused by %s.", maker)


def main() -> None:
    entry.run(Options, fuse, __doc__, mute=True)


if __name__ == "__main__":
    main()
