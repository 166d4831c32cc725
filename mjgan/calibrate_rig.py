"""Finds a fixed rig's transform once, for `mjgan-fuse --transform`.

It uses a chessboard if both cameras see one, and otherwise the scenes' edges. If neither works, it
writes a page on which you click matching points.

Examples:
  mjgan-calibrate --ir=ir/ --visible=visible/ --output=rig.json
  mjgan-calibrate --ir=ir.png --visible=visible.jpg --page=points.html
  mjgan-calibrate --ir=ir.png --visible=visible.jpg --points=points.csv --output=rig.json
"""

import itertools
import logging
import math
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from common import pixels
from common.cli import entry
from common.cli.options import option
from common.errors import FusionError
from common.frame import Frame
from common.io import files
from mjgan.registration import calibration, chessboard, picker, points
from mjgan.registration.pyramid import Pair
from mjgan.registration.transform import Transform
from mjgan.sources import Footage
from mjgan.thermal import intake, reading

log = logging.getLogger(__name__)

MAX_FRAMES = 32


@dataclass(frozen=True)
class Options:
    ir: str = option("", "An infrared image, a folder of them, or a video.")
    visible: str = option(
        "", "The visible image, folder or video that goes with it, unless it is inside --ir."
    )
    points: str = option(
        "", f"A CSV file of four or more marked points: {','.join(points.COLUMNS)}."
    )
    page: str = option("", "Only write this HTML page, on which to click the points.")
    output: str = option("", "The transform file to write.", short="o")
    fps: float = option(0.0, "Frames a second of a sequence that goes with a video.", minimum=0)
    ir_delay: float = option(0.0, "Seconds by which the infrared clip starts after the visible.")
    overwrite: bool = option(False, "Replace the output if it exists.")


class _Rig:
    """The pairs that the flags name."""

    def __init__(self, flags: Options) -> None:
        self.flags, self.start, ir = flags, None, Path(flags.ir)
        self._source: Footage | tuple[Frame, Frame]
        if flags.visible:
            self._source = Footage(ir, Path(flags.visible), flags.fps or None, flags.ir_delay)
            self.files = self._source.files
        elif reading.is_radiometric(ir) and (shot := reading.read(ir)).photograph:
            self._source = shot.thermal, shot.photograph
            self.files, self.start = [ir], shot.placement
        else:
            raise FusionError(f"{ir}: is no file with a photograph inside; give --visible")

    def pairs(self) -> Iterator[tuple[Frame, Frame]]:
        if isinstance(self._source, tuple):
            return iter([self._source])
        return self._source.pairs(max(math.ceil(self._source.count / MAX_FRAMES), 1))

    def prepared(self) -> list[Pair]:
        return calibration.prepare(self.pairs(), self.flags.ir, self.start)

    def write_page(self, path: Path, pairs: Sequence[Pair], replaces: bool) -> None:
        """It shows the pair with the most edges, so never a closed shutter.

        `replaces` says that the command which it offers is to replace a transform.
        """
        flags = self.flags
        files.check_output(path, self.files, flags.overwrite or picker.is_page(path))
        best = max(range(len(pairs)), key=lambda index: pairs[index].edginess)
        ir, visible = next(itertools.islice(self.pairs(), best, None))
        given = {name: getattr(flags, name) for name in ("ir", "visible", "fps", "ir_delay")}
        given |= {"points": "points.csv", "output": flags.output or "rig.json"}
        words = [f"--{name}={value}" for name, value in given.items() if value]
        words += ["--overwrite"] * replaces
        # Points count from the corner of the file's frame, so no telemetry is cut off.
        whole = intake.accept(ir, visible, pixels.size(ir.pixels))
        picker.write(path, whole, visible, shlex.join(["mjgan-calibrate", *words]))


def _from_points(rig: _Rig, path: str) -> Transform:
    ir_size, visible_size = (pixels.size(frame.pixels) for frame in next(rig.pairs()))
    return points.fit(points.read(Path(path)), ir_size, visible_size, path)


def _from_pictures(rig: _Rig) -> Transform:
    name, pairs = rig.flags.ir, rig.prepared()
    if found := chessboard.calibrate(pairs):
        log.info(
            "Used the chessboard in %d of %d pairs; its corners meet to %.1f infrared pixels.",
            *(found.boards, len(pairs), found.miss),
        )
        return found.transform
    # Someone who asks for a calibration wants small corrections too.
    transform = calibration.decide(pairs, cautious=False, start=rig.start)
    if transform and not transform.is_assumed and transform is not rig.start:
        return transform
    page = Path(rig.flags.output).with_suffix(".points.html")
    rig.write_page(page, pairs, rig.flags.overwrite or bool(transform))
    way_on = f"open {page} in a browser, click matching points, and give its file as --points"
    if not transform:
        raise FusionError(f"{name}: no chessboard was seen, and no edges match; {way_on}")
    log.warning("%s: no correction was found. If one is needed, %s.", name, way_on)
    return transform


def calibrate(flags: Options, arguments: list[str]) -> None:
    if arguments or not (flags.ir and (flags.output or flags.page)):
        raise FusionError("give --ir, --visible and --output; --help has examples")
    if flags.page and flags.points:
        raise FusionError("--page makes the file for --points; give one or the other")
    rig = _Rig(flags)
    if flags.page:
        rig.write_page(Path(flags.page), rig.prepared(), flags.overwrite)
    else:
        files.check_output(Path(flags.output), [*rig.files, Path(flags.points)], flags.overwrite)
        transform = _from_points(rig, flags.points) if flags.points else _from_pictures(rig)
        transform.save(flags.output)
    print(flags.page or flags.output)


def main() -> None:
    entry.run(Options, calibrate, __doc__, mute=True)


if __name__ == "__main__":
    main()
