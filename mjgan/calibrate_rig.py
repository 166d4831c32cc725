"""Finds a fixed rig's transform once, for `mjgan-fuse --transform`.

Examples:
  mjgan-calibrate --ir=ir/ --visible=visible/ --output=rig.json
  mjgan-calibrate --ir=ir.png --visible=visible.jpg --points=points.csv --output=rig.json
"""

import logging
import math
from dataclasses import dataclass
from pathlib import Path

from common import pixels
from common.cli import entry
from common.cli.options import option
from common.errors import FusionError
from common.io import files
from mjgan.registration import calibration, points
from mjgan.sources import Footage

log = logging.getLogger(__name__)

MAX_FRAMES = 32


@dataclass(frozen=True)
class Options:
    ir: str = option("", "An infrared image, a folder of them, or a video.")
    visible: str = option("", "The visible image, folder or video that goes with it.")
    points: str = option(
        "", f"A CSV file of four or more marked points: {','.join(points.COLUMNS)}."
    )
    output: str = option("", "The transform file to write.", short="o")
    fps: float = option(0.0, "Frames a second of a sequence that goes with a video.", minimum=0)
    overwrite: bool = option(False, "Replace the output if it exists.")


def calibrate(flags: Options, arguments: list[str]) -> None:
    if arguments or not (flags.ir and flags.visible and flags.output):
        raise FusionError("give --ir, --visible and --output; --help has examples")
    footage = Footage(Path(flags.ir), Path(flags.visible), flags.fps or None)
    inputs = [*footage.files, Path(flags.points)]
    files.check_output(Path(flags.output), inputs, flags.overwrite)
    if flags.points:
        ir_size, visible_size = (pixels.size(x.pixels) for x in next(footage.pairs(limit=1)))
        transform = points.fit(points.read(Path(flags.points)), ir_size, visible_size, flags.points)
    else:
        every = max(math.ceil(footage.count / MAX_FRAMES), 1)
        pairs = footage.pairs(every)
        # Someone who asks for a calibration wants small corrections too.
        transform = calibration.calibrate(pairs, flags.ir, cautious=False)
        if transform.is_plain:
            log.info("No warp was found. If one is needed, use --points.")
    transform.save(flags.output)
    print(flags.output)


def main() -> None:
    entry.run(Options, calibrate, __doc__, mute=True)


if __name__ == "__main__":
    main()
