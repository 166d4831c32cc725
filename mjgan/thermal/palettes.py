"""The palettes in which heat is shown, each as 256 colours from cold to hot."""

import functools

import cv2
import numpy as np

# Colours at some levels, with straight lines between them.
_KNOTS = {
    # FLIR's three, to within a few levels of the tables in its cameras' files.
    "iron": "0:000000 7:01003b 13:020455 23:24007a 34:460095 54:7a00a9 85:ba1694 127:ef5240 "
    "161:ff8c05 192:ffc100 208:ffd819 225:ffed4f 242:fafda8 250:fcffea 255:ffffff",
    "rainbow": "0:010349 13:000759 24:013185 49:005acb 65:0171df 74:0481d4 89:119682 96:42ab3c "
    "105:71bc16 128:d4d702 158:fabb0f 175:ff881e 192:fb213b 207:f8194e 234:fe9087 241:ffbfa5 "
    "255:ffe7cd",
    "rainbow_hc": "0:000000 3:150012 31:e401e1 62:000093 93:00e4e0 123:004e00 157:e1e700 "
    "189:770700 193:7f0500 222:d22f2b 255:faf6f3",
    "white_hot": "0:000000 255:ffffff",
    "black_hot": "0:ffffff 255:000000",
    # The Lepton's iron.
    "ironbow": "0:000000 16:08006c 32:34008c 62:8b009c 80:b40094 97:c91282 112:d82c5c 128:e44814 "
    "144:f06004 159:f47a00 208:fcd004 224:fce83c 240:fcf4ac 255:fcfcfc",
    # DJI's iron. Its colours are measured from a preview, and spaced by their brightness.
    "iron_red": "0:000000 42:480f70 58:710f84 74:9f0f98 82:b21295 90:c01e7b 106:dd3834 194:ecd20b "
    "210:ecea19 218:e9f423 255:ffffff",
    "spectrum": "0:0000ff 64:00ffff 128:00ff00 191:ffff00 255:ff0000",
    # Matplotlib's differ from OpenCV's of the same names.
    "matplotlib jet": "0:000080 28:0000ff 32:0000ff 87:00dbff 89:00e5f7 96:15ffe2 163:efff08 "
    "166:f7f600 168:ffec00 227:ff1300 232:e80000 255:800000",
    "matplotlib hot": "0:0b0000 93:ff0000 190:ffff00 255:ffffff",
    "matplotlib afmhot": "0:000000 64:800000 128:ff8000 191:ffff80 255:ffffff",
    "matplotlib gnuplot2": "0:000000 64:0000ff 107:8700ff 145:ff4db2 235:ffff00 255:ffffff",
    "matplotlib rainbow": "0:8000ff 32:4062fa 64:00b5eb 96:40ecd4 112:60fac5 128:80ffb4 144:a0faa1 "
    "160:c0eb8d 191:ffb462 223:ff6232 255:ff0000",
}
_OPENCV = {
    "inferno": cv2.COLORMAP_INFERNO,
    "magma": cv2.COLORMAP_MAGMA,
    "plasma": cv2.COLORMAP_PLASMA,
    "viridis": cv2.COLORMAP_VIRIDIS,
    "cividis": cv2.COLORMAP_CIVIDIS,
    "parula": cv2.COLORMAP_PARULA,
    "turbo": cv2.COLORMAP_TURBO,
    "jet": cv2.COLORMAP_JET,
    "hot": cv2.COLORMAP_HOT,
    "opencv rainbow": cv2.COLORMAP_RAINBOW,
}
# Many FLIR cameras write their previews from 16 to 235, as in video.
_PALE = {f"pale {name}": name for name in ("iron", "rainbow", "rainbow_hc")}
KNOWN = (*_KNOTS, *_OPENCV, *_PALE)
NAMES = tuple(name for name in KNOWN if " " not in name)  # Those to draw in.


@functools.cache
def colours(name: str) -> np.ndarray:
    """256 x 3, RGB."""
    ramp = np.arange(256, dtype=np.uint8)
    if name in _PALE:
        return cv2.convertScaleAbs(colours(_PALE[name]), None, 219 / 255, 16)
    if name in _OPENCV:
        return cv2.applyColorMap(ramp[None], _OPENCV[name])[0, :, ::-1].copy()
    at, codes = zip(*(knot.split(":") for knot in _KNOTS[name].split()), strict=True)
    channels = np.array([list(bytes.fromhex(code)) for code in codes]).T
    return np.rint([np.interp(ramp, np.array(at, int), x) for x in channels]).T.astype("u1", "C")


def painted(levels: np.ndarray, name: str) -> np.ndarray:
    """The RGB picture of 8-bit levels."""
    return cv2.applyColorMap(levels, colours(name)[:, None])
