"""What a JPEG holds before its pixels, and whether it is whole though its decoder warned."""

import functools
import re
import warnings
from pathlib import Path
from typing import NamedTuple

from common.io import files

_DAMAGE = re.compile("premature end|bad huffman|bad arithmetic|instead of RST", re.I)


class Header(NamedTuple):
    size: tuple[int, int]
    segments: list[tuple[str, bytes]]  # As in ("APP1", data), in the file's order.


def header(path: Path) -> Header | None:
    """None if the file is not a JPEG, or ends before its pixels begin."""
    with path.open("rb") as file:
        if file.read(2) != b"\xff\xd8":
            return None
    from PIL import JpegImagePlugin  # Imported late: other formats should not wait for it.

    try:
        with warnings.catch_warnings():  # Of damaged EXIF, which is another module's business.
            warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")
            with JpegImagePlugin.JpegImageFile(path) as image:
                return Header(image.size, image.applist)
    except OSError, SyntaxError:
        return None


@functools.lru_cache(maxsize=1024)
def _others_decode(path: Path, version: tuple[int, ...]) -> bool:
    import av
    from PIL import JpegImagePlugin

    strict = av.CodecContext.create("mjpeg", "r")
    strict.options = {"err_detect": "explode+bitstream+buffer"}
    try:
        with JpegImagePlugin.JpegImageFile(path) as image:  # Objects to a missing end.
            image.draft("L", (1, 1))
            image.load()
        strict.decode(av.Packet(path.read_bytes()))  # Objects to a hole in the middle.
    except OSError, SyntaxError, av.FFmpegError:
        return False
    return True


def is_whole(path: Path, warning: str) -> bool:
    """libjpeg reports only its first warning, so a harmless one can hide damage further on."""
    return not _DAMAGE.search(warning) and _others_decode(path, files.version(path))
