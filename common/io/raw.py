"""Camera RAW, through the optional rawpy."""

import importlib.util
from pathlib import Path
from typing import Any

from common.errors import FusionError
from common.frame import Frame, Profile
from common.io import files, profiles


def available() -> bool:
    return importlib.util.find_spec("rawpy") is not None


def _open(path: Path) -> Any:
    if not available():
        raise FusionError(f'{path}: RAW files need rawpy: pip install ".[raw]"')
    import rawpy

    files.check_input(path)
    try:
        with path.open("rb") as file:
            shot = rawpy.imread(file)
        shot.unpack()
    except rawpy.LibRawError as error:
        raise FusionError(f"{path}: is not a readable RAW file") from error
    return shot


def white_balance(path: Path) -> list[float]:
    with _open(path) as shot:
        return list(shot.camera_whitebalance)


def develop(path: Path, balance: list[float]) -> Frame:
    """16-bit sRGB with nothing fitted to the frame, so that a stack's frames come out alike."""
    with _open(path) as shot:
        image = shot.postprocess(
            user_wb=balance,
            no_auto_bright=True,
            adjust_maximum_thr=0,
            output_bps=16,
            gamma=(2.4, 12.92),
        )
    return Frame.of(image, str(path), stated_white=65535, profile=Profile(profiles.srgb()))
