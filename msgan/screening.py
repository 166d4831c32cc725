"""Tells from a stack's sketches which frames hold nothing, and what kind of stack it is.

Nothing here needs the frames aligned, and only `shaken` depends on their order.
"""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from common import pixels
from msgan.survey import CELLS, Sketch

NOISE_PEAK = 7.0  # Deviations. Noise alone stays below this.
MISFIRE = 0.4  # A frame with less than this share of the usual brightness was not lit.
BLURRED = 0.12  # A frame is sharp nowhere if its detail stays below this share of the stack's.
DARK_GROUND = 0.15  # The most that the usual pixel has of the brightest one's light.
TRANSIENT = 0.6  # Optical sections have more `transience` than this.

Test = Callable[[Sequence[Sketch]], np.ndarray]  # Whether each frame fails it.


def _light(sketches: Sequence[Sketch]) -> np.ndarray:
    """The thumbnails, less the level of the ground: a camera adds a bias to what is black."""
    thumbnails = np.array([x.thumbnail for x in sketches])
    return (thumbnails - np.median(np.percentile(thumbnails, 5, axis=(1, 2)))).clip(0)


def on_dark_ground(sketches: Sequence[Sketch]) -> np.ndarray:
    """For each frame, whether most of it is dark beside the stack's brightest parts."""
    light = _light(sketches)
    return np.median(light, (1, 2)) < DARK_GROUND * np.percentile(light.max(0), 99.5)


def transience(sketches: Sequence[Sketch]) -> float:
    """The share of the light that comes and goes from frame to frame, on a coarse grid."""
    light = _light(sketches).reshape(-1, 8, CELLS // 8, 8, CELLS // 8).mean((2, 4))
    if len(light) > 3 and any(x.has_colour for x in sketches):  # One odd photograph is no proof.
        light = np.delete(light, light.sum((1, 2)).argmax(), 0)
    return float(
        1 - (np.quantile(light, 0.25, axis=0).sum() + 1e-30) / (light.max(0).sum() + 1e-30)
    )


def are_sections(sketches: Sequence[Sketch]) -> bool:
    """Whether the frames are optical sections, as of a fluorescent specimen.

    Defocus only spreads a photograph's light about, whereas each section has light of its own.
    """
    return bool(on_dark_ground(sketches).mean() >= 0.5 and transience(sketches) > TRANSIENT)


def blank(sketches: Sequence[Sketch]) -> np.ndarray:
    """Nothing stands out from the noise. A fine, even texture passes for noise, but is louder."""
    noise = np.array([np.median(x.detail[0]) for x in sketches])
    strongest = max(x.detail[0].max() for x in sketches)
    is_quiet = noise <= max(1.5 * np.quantile(noise, 0.25, method="higher"), strongest / 4)
    if len(sketches) < 4:  # Too few to tell the usual noise from.
        is_quiet = noise <= strongest / 2
    is_even = np.array([x.thumbnail.std() for x in sketches]) <= 2 * noise + strongest / 100
    return is_quiet & is_even & (np.array([x.prominence for x in sketches]) < NOISE_PEAK)


def _levels(sketches: Sequence[Sketch]) -> tuple[np.ndarray, float]:
    """Each frame's brightness, and that of a well-lit one."""
    levels = np.array([x.thumbnail.mean() for x in sketches])
    return levels, np.quantile(levels, 0.75, method="lower" if len(levels) > 2 else "higher")


def washed_out(sketches: Sequence[Sketch]) -> np.ndarray:
    """Far brighter than the others, and white where they are not."""
    white = max(x.white for x in sketches)
    clipped = np.array([np.mean(x.thumbnail > 0.95 * white) for x in sketches])
    levels = _levels(sketches)[0]
    usual_clipped, usual = (np.quantile(x, 0.5, method="lower") for x in (clipped, levels))
    is_white = (clipped > usual_clipped + 0.5) & (levels > 1.25 * usual) & (usual > 0.1 * white)
    if len(levels) < 3 or not any(x.has_colour for x in sketches):
        return is_white
    return is_white | (clipped > usual_clipped + 0.05) & (MISFIRE * levels > np.sort(levels)[-2])


def unlit(sketches: Sequence[Sketch]) -> np.ndarray:
    """Far darker than the others. Planes that fade out, or have light of their own, are not."""
    levels, usual = _levels(sketches)
    is_dark = (levels < MISFIRE * usual) & (usual > 0)
    if not is_dark.any():
        return is_dark
    lit = [x for x, dark in zip(sketches, is_dark, strict=True) if not dark]
    stands_apart = levels[~is_dark].min() > max(usual / 2, 1.6 * levels[is_dark].max())
    if any(x.has_colour for x in lit) and not are_sections(lit):
        # What is only dim must show this scene, or it is a stranger and no misfire.
        scene = np.median([x.thumbnail for x in lit], 0)
        is_alike = np.array([pixels.correlation(x.thumbnail, scene) > 0.5 for x in sketches])
        return (is_dark & is_alike & stands_apart) | (levels < MISFIRE**2 * usual)
    brightest = np.max([x.thumbnail for x in lit], 0)
    sharpest = np.max([x.detail[1] for x in lit], 0)
    has_own = [
        (x.thumbnail > brightest + brightest.max() / 50).any()
        or (x.detail[1] > 2 * np.maximum(sharpest, 2 * np.median(x.detail[1]))).any()
        for x in sketches
    ]
    return is_dark & stands_apart & ~np.array(has_own)


def blurred(sketches: Sequence[Sketch]) -> np.ndarray:
    """Sharp nowhere, and with no detail, however faint, that the others do not show better."""
    if len(sketches) < 3:
        return np.zeros(len(sketches), bool)
    detail = np.array([x.detail for x in sketches])
    best = detail.max(0)
    strong = np.percentile(best, 98, axis=(1, 2))
    is_soft = (detail.max((2, 3)) < BLURRED * strong).any(1)
    # Blur spreads an edge into the empty cells around it, which is no detail of theirs.
    nearby = np.array([cv2.dilate(x, np.ones((5, 5))) for x in best])
    least = np.maximum.reduce([best / 2, 1.5 * np.median(detail, 0), nearby / 10])
    return is_soft & ~(detail > least + strong[:, None, None] / 200).any((1, 2, 3))


def shaken(sketches: Sequence[Sketch]) -> np.ndarray:
    """Far more blurred, all over, than the frames on both sides of it in the sweep."""
    found, detail = np.zeros(len(sketches), bool), np.array([x.detail[1] for x in sketches])
    levels = np.abs(_levels(sketches)[0])
    detail /= levels[:, None, None] + levels.max() / 1000 + 1e-30
    for index in range(1, len(detail) - 1):
        before, own, after = detail[index - 1 : index + 2]
        shared, nearby = np.minimum(before, after), cv2.dilate(np.maximum(before, after), None)
        edges = shared >= np.percentile(shared, 90)
        has_own = (own > nearby + nearby.max() * BLURRED / 2).any()
        found[index] = own[edges].sum() < shared[edges].sum() / 3 and not has_own
    return found


# By what is said of a frame that fails. Only the first is blind to the frames' scales.
BLANK: dict[str, Test] = {"blank": blank}
SPOILT: dict[str, Test] = {"washed out": washed_out, "far too dark": unlit}
OUT_OF_FOCUS: dict[str, Test] = {"sharp nowhere": blurred}
OUT_OF_SWEEP: dict[str, Test] = {"blurred all over": shaken}


def left_out(sketches: dict[int, Sketch], tests: dict[str, Test]) -> dict[int, str]:
    """The name of the first test that each frame fails. One that all fail is no guide."""
    reasons: dict[int, str] = {}
    for reason, test in tests.items():
        numbers = np.array([number for number in sketches if number not in reasons])
        if not (failed := test([sketches[number] for number in numbers])).all():
            reasons |= dict.fromkeys(numbers[failed].tolist(), reason)
    return reasons
