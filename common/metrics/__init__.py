"""The fusion metrics, as the field's MATLAB code computes them. docs/metrics.md defines them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from common import pixels
from common.errors import FusionError
from common.frame import Frame
from common.metrics import (
    contrast,
    depth,
    edges,
    fidelity,
    information,
    phase,
    statistics,
    structure,
)
from common.metrics.planes import Plane, rounded

View = Literal["grey", "channels", "whole"]  # "channels": score R, G and B apart, and average.


class Metric(NamedTuple):
    function: Callable[..., float]
    view: View
    least_side: int = 1
    needs_truth: bool = False


METRICS = {
    "EN": Metric(information.entropy, "grey"),
    "MI": Metric(information.mutual_information, "grey"),
    "MSSIM": Metric(structure.multiscale_similarity, "grey", 44),
    "SF": Metric(statistics.spatial_frequency, "grey", 2),
    "SD": Metric(statistics.standard_deviation, "grey"),
    "VIF": Metric(fidelity.visual_fidelity, "grey", 41),
    "CC": Metric(statistics.correlation, "grey"),
    "SCD": Metric(statistics.differences, "grey"),
    "CC_u8": Metric(statistics.correlation_u8, "grey"),
    "SCD_u8": Metric(statistics.differences_u8, "grey"),
    "Q_MI": Metric(information.normalised_information, "channels"),
    "Q_TE": Metric(information.tsallis_information, "channels"),
    "Q_NCIE": Metric(information.nonlinear_correlation, "channels"),
    "Q_G": Metric(edges.gradient_preservation, "channels"),
    "Q_P": Metric(phase.phase_congruency, "channels", 2),
    "Q_CB": Metric(contrast.contrast_preservation, "channels"),
    "Qabf": Metric(edges.revised_gradient_preservation, "grey"),
    "PSNR": Metric(structure.peak_signal_to_noise, "whole", needs_truth=True),
    "SSIM": Metric(structure.similarity, "channels", 11, needs_truth=True),
}
GROUPS = {
    "ir": ("EN", "MI", "MSSIM", "SF", "SD", "VIF", "CC", "SCD", "CC_u8", "SCD_u8", "Qabf"),
    "focus": ("Q_MI", "Q_TE", "Q_NCIE", "Q_G", "Q_P", "Q_CB"),
    "all": tuple(name for name, metric in METRICS.items() if not metric.needs_truth),
}
_GREY = np.array([0.298936021293775, 0.587043074451121, 0.114020904255103])  # MATLAB's rgb2gray.


def resolve(names: str | Iterable[str]) -> list[str]:
    """Metric names from names and groups, given in a list or between commas."""
    asked = [name.strip() for name in (names.split(",") if isinstance(names, str) else names)]
    found = [metric for name in asked for metric in GROUPS.get(name, (name,))]
    if unknown := [name for name in found if name not in METRICS]:
        raise FusionError(f"{unknown[0]}: no such metric; choose from {' '.join(GROUPS | METRICS)}")
    return list(dict.fromkeys(found))


def grey(image: np.ndarray) -> np.ndarray:
    """An 8-bit image in the grey that the metrics use."""
    return image if image.ndim == 2 else rounded(image @ _GREY)


def _planes(images: list[np.ndarray], view: View) -> Iterable[list[np.ndarray]]:
    if view == "grey":
        return [[grey(image) for image in images]]
    if view == "whole":
        return [[pixels.rgb(image) for image in images]]
    return ([x if x.ndim == 2 else x[..., channel] for x in images] for channel in range(3))


def score_many(
    a: np.ndarray,
    b: np.ndarray,
    fused: Sequence[np.ndarray],
    names: str | Iterable[str] = "all",
    truth: np.ndarray | None = None,
) -> list[dict[str, float]]:
    """Scores several fusions of the same sources, doing the sources' share of the work once."""
    names = resolve(names)
    if truth is None and (wanting := [name for name in names if METRICS[name].needs_truth]):
        raise FusionError(f"{wanting[0]}: needs a truth to compare with")
    given = [("a", a), ("b", b), ("truth", a if truth is None else truth)]
    given += [("fused", image) for image in fused]
    images = depth.eight_bit([Frame(pixels.checked(image, name), name) for name, image in given])
    for (name, _), image in zip(given, images, strict=True):
        pixels.check_size(image, name, images[0], "a")

    in_colour = any(image.ndim == 3 for image in images)
    by_view: dict[View, list[str]] = {}
    for name in names:
        if min(images[0].shape[:2]) >= METRICS[name].least_side:
            by_view.setdefault(METRICS[name].view if in_colour else "grey", []).append(name)
    values: list[dict[str, list[float]]] = [{name: [] for name in names} for _ in fused]
    with np.errstate(all="ignore"):
        for view, chosen in by_view.items():
            for planes in _planes(images, view):
                plane_a, plane_b, plane_truth = map(Plane, planes[:3])
                for found, plane in zip(values, map(Plane, planes[3:]), strict=True):
                    for name in chosen:
                        against = [plane_truth] if METRICS[name].needs_truth else [plane_a, plane_b]
                        found[name].append(METRICS[name].function(*against, plane))
    return [{name: float(np.mean(v or np.nan)) for name, v in found.items()} for found in values]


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
