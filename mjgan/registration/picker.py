"""A self-contained HTML page on which the user clicks matching points."""

import html
from pathlib import Path
from string import Template

import cv2
import numpy as np

from common import pixels
from common.frame import Frame
from common.io import files
from common.report.page import embedded
from mjgan.registration import points
from mjgan.thermal import levels

_MOST_PIXELS = 6_000_000
_MARK = b'<meta name="generator" content="mjgan-calibrate">'


def is_page(path: Path) -> bool:
    """Whether the file is one of these pages, which holds nothing of the user's."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _MARK in file.read(256)


def _part(suffix: str) -> str:
    return Path(__file__).with_suffix(suffix).read_text(encoding="utf-8")


def _text(words: str) -> str:
    """Safe in HTML, even from a file name that is not UTF-8."""
    return html.escape(words.encode(errors="replace").decode())


def write(path: Path, ir: Frame, visible: Frame, command: str) -> None:
    """`command` is what the user is to run with the saved points."""
    # Local contrast brings out corners that one hot object would leave in the dark.
    deep = pixels.to_depth(pixels.shrink(levels.to_display(ir), _MOST_PIXELS), np.uint16, 1)
    thermal = pixels.to_depth(cv2.createCLAHE(300, (3, 3)).apply(deep), np.uint8, 65535)
    photograph = pixels.shrink(visible.at_depth(np.uint8), _MOST_PIXELS)
    page = Template(_part(".html")).substitute(
        title=_text(f"{Path(ir.name).name} and {Path(visible.name).name}"),
        ir=embedded(thermal, "The thermal frame", "png"),
        visible=embedded(photograph, "The visible frame"),
        ir_width=ir.pixels.shape[1],
        ir_height=ir.pixels.shape[0],
        visible_width=visible.pixels.shape[1],
        visible_height=visible.pixels.shape[0],
        columns=",".join(points.COLUMNS),
        command=_text(command),
        script=_part(".js"),
    )
    files.write_text(path, page)
