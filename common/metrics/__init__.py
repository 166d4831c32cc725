"""The fusion metrics, as the field's MATLAB code computes them. `registry` lists them."""

from collections.abc import Iterable, Sequence

import numpy as np

from common import pixels
from common.errors import FusionError
from common.frame import Frame
from common.metrics import depth
from common.metrics.planes import MAX_WHOLE, Plane, rounded
from common.metrics.registry import (
    EVERY,
    METRICS,
    View,
    directions,
    evaluator_notes,
    labels,
    resolve,
)

__all__ = [
    "EVERY",
    "METRICS",
    "directions",
    "evaluator_notes",
    "grey",
    "mean",
    "resolve",
    "score",
    "score_many",
]

_GREY = np.array([0.298936021293775, 0.587043074451121, 0.114020904255103])  # MATLAB's rgb2gray.


def grey(image: np.ndarray) -> np.ndarray:
    """An 8-bit image in the grey that the metrics use."""
    return image if image.ndim == 2 else rounded(image @ _GREY)


def _video_grey(image: np.ndarray) -> np.ndarray:
    """Halves go to the even level."""
    return image if image.ndim == 2 else np.rint(image @ [299.0, 587, 114] / 1000).astype(np.uint8)


def _planes(images: list[np.ndarray], view: View) -> Iterable[list[np.ndarray]]:
    if view == "grey":
        return [[grey(image) for image in images]]
    if view == "video grey":
        return [[_video_grey(image) for image in images]]
    if view == "whole":
        return [[pixels.rgb(image) for image in images]]
    return ([x if x.ndim == 2 else x[..., channel] for x in images] for channel in range(3))


@np.errstate(all="ignore")
def _add_scores(
    planes: list[np.ndarray], names: list[str], values: list[dict[str, list[float]]]
) -> None:
    """`planes` holds A, B, the truth and then each fusion, whose scores go into `values`."""
    a, b, truth = map(Plane, planes[:3])
    for found, fused in zip(values, map(Plane, planes[3:]), strict=True):
        for name in names:
            against = [truth] if EVERY[name].needs_truth else [a, b]
            found[name].append(EVERY[name].function(*against, fused))


def score_many(
    a: np.ndarray,
    b: np.ndarray,
    fused: Sequence[np.ndarray],
    names: str | Iterable[str] = "all",
    truth: np.ndarray | None = None,
) -> list[dict[str, float]]:
    """Scores several fusions of the same sources, doing the sources' share of the work once."""
    names = resolve(names)
    if truth is None and (wanting := [name for name in names if EVERY[name].needs_truth]):
        raise FusionError(f"{wanting[0]}: needs a truth to compare with")
    given = [("a", a), ("b", b), ("truth", a if truth is None else truth)]
    given += [("fused", image) for image in fused]
    images = depth.eight_bit(
        [Frame(pixels.as_image(image, name), name) for name, image in given], names
    )
    for (name, _), image in zip(given, images, strict=True):
        pixels.check_size(image, name, images[0], "a")

    in_colour = any(image.ndim == 3 for image in images)
    by_view: dict[View, list[str]] = {}
    for name in names:
        if min(images[0].shape[:2]) >= EVERY[name].min_side:
            by_view.setdefault(EVERY[name].view if in_colour else "grey", []).append(name)
    values: list[dict[str, list[float]]] = [{name: [] for name in names} for _ in fused]
    is_large = images[0].shape[0] * images[0].shape[1] > MAX_WHOLE
    for view, chosen in by_view.items():
        for planes in _planes(images, view):
            # What large planes remember would fill the memory, so it goes after each metric.
            for together in ([name] for name in chosen) if is_large else [chosen]:
                _add_scores(planes, together, values)
    return [
        {
            label: float(np.mean(found[name] or np.nan))
            for name, label in zip(names, labels(names), strict=True)
        }
        for found in values
    ]


def score(
    a: np.ndarray,
    b: np.ndarray,
    fused: np.ndarray,
    names: str | Iterable[str] = "all",
    truth: np.ndarray | None = None,
) -> dict[str, float]:
    """Scores one fusion; `a` is the infrared image where there is one.

    A metric is NaN where it is undefined: on an image too small for it, or a flat one.
    """
    return score_many(a, b, [fused], names, truth)[0]


def mean(scores: Sequence[dict[str, float]]) -> dict[str, float]:
    """A set's scores. One NaN makes the mean NaN."""
    return {name: float(np.mean([row[name] for row in scores])) for name in scores[0]}
