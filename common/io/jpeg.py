"""Tells a JPEG that is whole, though its decoder warned, from one that is damaged."""

import functools
import re
from pathlib import Path

from common.io import files

_DAMAGE = re.compile("premature end|bad huffman|bad arithmetic|instead of RST", re.I)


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
    except (OSError, SyntaxError, av.FFmpegError):
        return False
    return True


def is_whole(path: Path, warning: str) -> bool:
    """libjpeg reports only its first warning, so a harmless one can hide damage further on."""
    return not _DAMAGE.search(warning) and _others_decode(path, files.version(path))
