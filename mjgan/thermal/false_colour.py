"""Turns a thermal picture whose colours stand for heat back into levels, or says why it cannot."""

import functools

import cv2
import numpy as np

from common import pixels
from common.errors import FusionError
from common.frame import Frame
from mjgan.thermal import burnt_in, palettes

_VIVID = 0.35  # A gap between channels, as a share of white, that no tint or codec explains.
_WEIGHTS = np.array([2, 1, 1], np.float32)  # Of Y, Cr and Cb: codecs keep brightness best.
_SAMPLES = 1000  # Pixels, to tell the palette by.
# Most colours must lie this near a palette: in levels, and as a share of their distance from grey.
_NEAR, _NEAR_SHARE = 16, 0.25


def _gaps(image: np.ndarray, white: float) -> np.ndarray:
    """How far the channels lie apart, as a share of white."""
    if image.ndim == 2:
        return np.zeros((1, 1), np.float32)
    red, green, blue = cv2.split(image)
    gaps = cv2.max(cv2.absdiff(red, green), cv2.absdiff(blue, green))
    return pixels.rescale(gaps, 1 / white, np.float32)


def _exceeds(gaps: np.ndarray, level: float) -> bool:
    """Whether a tenth of the pixels are more colourful than that."""
    return int(np.count_nonzero(gaps > level)) > gaps.size / 10


@functools.cache
def _curve(palette: str) -> np.ndarray:
    """256 x 3: Y, Cr and Cb."""
    return cv2.cvtColor(palettes.colours(palette)[None], cv2.COLOR_RGB2YCrCb)[0]


def _nearest(colours: np.ndarray, curve: np.ndarray) -> np.ndarray:
    """The index of the curve's nearest colour to each of N x 3."""
    points, stops = (x.astype(np.float32) * _WEIGHTS for x in (colours, curve))
    halves = (stops**2).sum(1) / 2
    pieces = np.array_split(points, len(points) // 2048 + 1)
    return np.concatenate([(halves - piece @ stops.T).argmin(1) for piece in pieces])


def _fit(colours: np.ndarray, palette: str) -> tuple[np.ndarray, float]:
    """How far each colour is from the palette, and their mean level from 0 to 1."""
    curve = _curve(palette)[1::2]
    nearest = _nearest(colours, curve)
    return np.linalg.norm(colours - curve[nearest], axis=1), nearest.mean() / len(curve)


def _samples(image: np.ndarray) -> np.ndarray:
    """An even spread of colours; then some of each brightness, as the rare ones tell kin apart."""
    many = cv2.resize(image, (125, 128), interpolation=cv2.INTER_NEAREST_EXACT).reshape(-1, 3)
    weights = np.cumsum(1 / (np.bincount(many[:, 0] // 8)[many[:, 0] // 8] + 10))
    rare = np.searchsorted(weights, np.linspace(0, weights[-1], _SAMPLES // 3, endpoint=False))
    return np.vstack([many[:: len(many) // _SAMPLES], many[rare]]).astype(np.float32)


def _palette(image: np.ndarray) -> tuple[str, float] | None:
    """The palette that a YCrCb picture is in, and how far from it most of its colours lie."""
    colours = _samples(image)
    fits = {name: _fit(colours, name) for name in palettes.KNOWN}

    def cost(name: str) -> float:
        """Palettes share stretches of colour. Most of a scene is the cold end of one."""
        misfits, mean_level = fits[name]
        return float(np.minimum(misfits, 30).mean()) + mean_level

    best = min(fits, key=cost)
    misfit, from_grey = (
        float(np.percentile(fits[x][0][:_SAMPLES], 60)) for x in (best, "white_hot")
    )
    return (best, misfit) if misfit < min(_NEAR, _NEAR_SHARE * from_grey) else None


def _lookup(image: np.ndarray, palette: str) -> np.ndarray:
    """Each pixel's level. A colour that recurs is looked for once, with its chroma in six bits."""
    y, cr, cb = (plane.astype(np.int32) for plane in cv2.split(image))
    keys, table = y << 12 | cr >> 2 << 6 | cb >> 2, np.zeros(2**20, np.uint8)
    table[keys] = 1
    found = np.flatnonzero(table)
    colours = np.stack([found >> 12, (found >> 6 & 63) * 4 + 1.5, (found & 63) * 4 + 1.5], 1)
    table[found] = _nearest(colours, _curve(palette))
    return table[keys]


def _as_coded(image: np.ndarray) -> np.ndarray:
    """With the chroma at half the resolution, as JPEG and video keep it."""
    half = cv2.resize(image, pixels.size(image[::2, ::2]), interpolation=cv2.INTER_AREA)
    coded = cv2.resize(half, pixels.size(image))
    coded[..., 0] = image[..., 0]
    return coded


def _distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    apart = cv2.absdiff(first, second).astype(np.float32)
    return np.sqrt(cv2.transform(apart * apart, np.ones((1, 3), np.float32)))


def _levels(image: np.ndarray, palette: str) -> tuple[np.ndarray, np.ndarray]:
    """Of a YCrCb picture; and how far each pixel is from what those levels would look like."""

    def drawn(levels: np.ndarray) -> np.ndarray:
        return cv2.applyColorMap(levels, _curve(palette)[:, None])

    levels = _lookup(image, palette)
    misfit = _distance(image, drawn(levels))
    # A codec smears colours across an edge. What it would do to these levels is undone, and
    # they are looked up again, for as long as that explains the picture better.
    for _ in range(2):
        sharp = drawn(levels)
        better = _lookup(
            cv2.addWeighted(image, 1, sharp.astype("f4") - _as_coded(sharp), 1, 0, dtype=cv2.CV_8U),
            palette,
        )
        new_misfit = _distance(image, _as_coded(drawn(better)))
        if new_misfit.mean() >= misfit.mean():
            break
        levels, misfit = better, new_misfit
    # A smeared colour may be nearest to another part of the palette, and would be a false spot.
    ring = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
    tamed = np.clip(levels, cv2.erode(levels, ring), cv2.dilate(levels, ring))
    return np.where(misfit > _NEAR, tamed, levels), misfit


def _without(covered: np.ndarray, levels: np.ndarray, ir: Frame) -> Frame:
    valid = ~covered if ir.valid is None else ir.valid & ~covered
    return Frame.of(levels, ir.name, valid)


def to_levels(ir: Frame, visible: Frame | None = None) -> Frame:
    """One channel. What was drawn over a false-colour picture is marked as having no data."""
    if ir.pixels.ndim == 2:
        return ir
    gaps = _gaps(pixels.resized_roughly(ir.pixels), ir.white)
    # Lettering and cross-hairs are thin, and do no harm. A filled patch hides the heat under it.
    has_patches = cv2.erode((gaps > _VIVID).view(np.uint8), np.ones((3, 3), np.uint8)).any()
    is_tinted = _exceeds(gaps, 0.025)
    if is_tinted or has_patches:
        image = cv2.cvtColor(ir.at_depth(np.uint8), cv2.COLOR_RGB2YCrCb)
        if found := _palette(image):
            levels, misfit = _levels(image, found[0])
            return _without(
                burnt_in.over_palette(image, levels, misfit, found[1], ir.name), levels, ir
            )
    if (
        is_tinted
        and visible
        and not _exceeds(_gaps(pixels.resized_roughly(visible.pixels), visible.white), 0.01)
    ):
        raise FusionError(
            f"{ir.name}: is in colour and the visible frame is grey: the two are probably swapped"
        )
    # By itself, a dull photograph is likelier than a tinted thermal picture.
    if _exceeds(gaps, 0.08) or (is_tinted and not visible):
        raise FusionError(
            f"{ir.name}: is a photograph, or a false-colour picture in an unknown palette; "
            "give the camera's radiometric file, or export it as grey or raw data"
        )
    grey = pixels.grey(ir.pixels)
    if has_patches:
        levels = pixels.to_depth(grey, np.uint8, ir.white)
        logos = burnt_in.over_grey(_gaps(ir.pixels, ir.white) > _VIVID / 2, levels, ir.name)
        return _without(logos, grey, ir)
    return Frame(grey, ir.name, ir.valid, ir.stated_white, ir.profile, ir.time)
