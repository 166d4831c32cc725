"""Draws a photograph's fine detail into palette colours, without changing their hue."""

import math

import cv2
import numpy as np

from common import pixels

_FINE, _COARSE = 0.6, 1.5  # The band of detail, as two blurs in units of the finest line.
_SHADOW = 0.06  # Of white. Above it, detail counts by its ratio to what is around it.
_CLEAR = 0.1  # The contrast at which a line has half its greatest strength.
_STRENGTHS = 0.8 * 0.75 ** np.arange(14)  # How far a line goes towards black or white.
_AGREEMENT = 0.96  # The rank correlation that lightness must keep.


def of(grey: np.ndarray, line: float) -> np.ndarray:
    """From -1 to 1, for a picture from 0 to 1 whose finest lines are `line` pixels wide."""
    light = cv2.log(np.maximum(grey, 0) + np.float32(_SHADOW))
    fine, coarse = (cv2.GaussianBlur(light, (0, 0), sigma * line) for sigma in (_FINE, _COARSE))
    band = fine - coarse
    size = np.abs(band)
    # A line is strong over several pixels, and a speck of noise is not.
    around = cv2.blur(size, (2 * round(2 * line) + 1,) * 2)
    usual, brightness = (np.median(pixels.sample(x)[::2, ::2]) for x in (around, grey))
    # In a bright picture, much the same everywhere is texture. In a dark one, it is noise.
    most = _CLEAR / 5 / np.clip(5 * brightness, 0.1, 1)
    noise = np.float32(np.clip(1.4 * usual, _CLEAR / 16, most))
    is_lit = np.clip(2 * (coarse - np.float32(math.log(_SHADOW))), 0, 1)
    return band / (size + np.float32(_CLEAR)) * np.clip(around / noise - 1, 0, 1) * is_lit


def drawn(picture: np.ndarray, detail: np.ndarray, strength: float) -> np.ndarray:
    """Each 8-bit colour is mixed with black or with white."""
    kept = pixels.rescale(np.abs(detail), -255 * strength, np.uint8, 255)
    white = pixels.rescale(detail, 255 * strength, np.uint8)
    return cv2.add(cv2.multiply(picture, pixels.rgb(kept), scale=1 / 255), pixels.rgb(white))


def _ranks(picture: np.ndarray) -> np.ndarray:
    """Of lightness. Equal pixels share their mean rank."""
    grey = pixels.grey(picture).ravel()
    counts = np.bincount(grey, minlength=256)
    return (np.cumsum(counts) - counts / 2)[grey].astype(np.float32)[None]


def strength(picture: np.ndarray, detail: np.ndarray) -> float:
    """The most that leaves lighter still meaning what the palette says: less, in a flat scene."""
    picture, detail = (pixels.resized_roughly(x)[::2, ::2].copy() for x in (picture, detail))
    plain = _ranks(picture)
    if not np.ptp(plain):
        return float(_STRENGTHS[4])
    for value in _STRENGTHS:
        if pixels.correlation(plain, _ranks(drawn(picture, detail, value))) > _AGREEMENT:
            return float(value)
    return 0.0
