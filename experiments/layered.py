"""Scores focus stacking against a truth, on generated stacks of three occluding photographs.

Each has eight frames, with blur that spreads across edges, and noise. The moving kind adds
breathing, shake and roll. PSNR leaves out a border that not every frame covers.

Examples:
  python -m experiments.layered
  python -m experiments.layered --rival="openfocus -i {frames} -o {output} -a {align} --cpu"
"""

import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

import msgan
from common import metrics, pixels
from common.cli import entry, options, text_tables
from common.cli.options import option
from common.data import datasets
from common.io import images
from msgan import defocus, photographs

FRAMES, SIZE, BORDER = 8, (640, 448), 32


@dataclass(frozen=True)
class Options:
    split: str = option("test", "Where the photographs come from.", ["val", "test"])
    stacks: int = option(8, "Stacks of each kind.", minimum=1)
    models: tuple[str, ...] = option(("plus", "paper"), "Our models to score.")
    rival: tuple[str, ...] = options.repeated(
        "A command with {frames}, {output} and perhaps {align}, which becomes ecc or none."
    )


def make_stack(
    photographs: list[list[np.ndarray]], moving: bool, rng: np.random.Generator
) -> tuple[list[np.ndarray], np.ndarray]:
    """The frames and the truth, from a far, a middle and a near photograph with their masks.

    The scene is drawn at twice the size, so that moving a frame does not blur it.
    """
    large = 2 * SIZE[0], 2 * SIZE[1]
    layers = []
    for (photograph, mask), depth, across in zip(
        photographs, (0.85, 0.5, 0.12), (0, -0.2, 0.2), strict=True
    ):
        zoom = large[0] / photograph.shape[1] * (0.7 if across else 1)
        shift = np.array([[zoom, 0, (across + 0.15 * bool(across)) * large[0]], [0, zoom, 0]])
        colour = cv2.warpAffine(pixels.rgb(photograph), shift, large, None, 2, cv2.BORDER_REFLECT)
        alpha = cv2.warpAffine(mask / np.float32(255), shift, large)[..., None]
        alpha = alpha if across else np.ones_like(alpha)
        layers.append(
            defocus.Layer(
                defocus.linear(colour, 1), alpha, defocus.ramp(alpha.shape, depth, 0.2, rng)
            )
        )

    def shot(focus: float, aperture: float, matrix: np.ndarray) -> np.ndarray:
        picture = defocus.render(layers, focus, aperture)
        picture = cv2.warpAffine(picture, matrix, large, None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)
        return 255 * cv2.resize(picture, SIZE, interpolation=cv2.INTER_AREA)

    aperture, breathing, still = rng.uniform(14, 28), rng.uniform(-0.008, 0.008), np.eye(3)[:2]
    frames = []
    for index, focus in enumerate(np.linspace(0.03, 0.95, FRAMES)):
        away = index - FRAMES // 2
        matrix = cv2.getRotationMatrix2D(SIZE, rng.normal(0, 0.15), 1 + breathing * away)
        matrix[:, 2] += rng.normal(0, 4, 2)
        picture = shot(focus, aperture, matrix if moving and away else still)
        frames.append(defocus.photographed(picture, 1.5, 100, rng))
    return frames, defocus.photographed(shot(0, 0, still), 0, 100, rng)


def _rival(command: str, frames: list[np.ndarray], moving: bool) -> np.ndarray:
    with tempfile.TemporaryDirectory() as scratch:
        folder, output = Path(scratch, "frames"), Path(scratch, "fused.png")
        for index, frame in enumerate(frames):
            images.write(folder / f"{index}.png", frame)
        align = "ecc" if moving else "none"
        words = [x.format(frames=folder, output=output, align=align) for x in shlex.split(command)]
        subprocess.run(words, check=True, capture_output=True)
        return images.read(output)


def _on_truth(fused: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A rival's result and the truth in one geometry. The truth is what gets resampled."""
    sift = cv2.SIFT.create()
    (own, own_marks), (true, true_marks) = (
        sift.detectAndCompute(pixels.grey(x), None) for x in (fused, truth)
    )
    matches = cv2.BFMatcher(crossCheck=True).match(own_marks, true_marks)
    points = np.array([(own[m.queryIdx].pt, true[m.trainIdx].pt) for m in matches], np.float32)
    matrix = cv2.estimateAffine2D(points[:, 0].copy(), points[:, 1].copy())[0].astype(np.float32)
    until = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-7
    _, matrix = cv2.findTransformECC(
        pixels.grey(fused), pixels.grey(truth), matrix, cv2.MOTION_AFFINE, until
    )
    flags = cv2.INTER_LANCZOS4 | cv2.WARP_INVERSE_MAP
    return fused, cv2.warpAffine(truth, matrix, pixels.size(fused), None, flags, cv2.BORDER_REFLECT)


def _scores(fused: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    fused, truth = (x[BORDER:-BORDER, BORDER:-BORDER] for x in (fused, truth))
    return metrics.score(truth, truth, fused, "PSNR,SSIM", truth)


def measure(flags: Options, _: list[str]) -> None:
    samples = datasets.load("segmentation", flags.split, photographs.ROLES)
    found: dict[tuple[str, str], list[dict[str, float]]] = {}
    for kind in ("still", "moving"):
        moving = kind == "moving"
        for index in range(flags.stacks):
            pictures = [x.read(*photographs.ROLES) for x in samples[3 * index : 3 * index + 3]]
            frames, truth = make_stack(pictures, moving, np.random.default_rng(index))
            results = {m: msgan.fuse_stack(frames, m, align=moving) for m in flags.models}
            results |= {command: _rival(command, frames, moving) for command in flags.rival}
            for method, fused in results.items():
                # Tools differ in the frame they align to, so every one is scored in its own.
                pair = _on_truth(fused, truth) if moving else (fused, truth)
                found.setdefault((kind, method), []).append(_scores(*pair))
    rows = [{"stacks": k, "method": m} | metrics.mean(scores) for (k, m), scores in found.items()]
    print(text_tables.as_table(rows), end="")


if __name__ == "__main__":
    entry.run(Options, measure, __doc__)
