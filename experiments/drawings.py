"""Scenes drawn from nothing, at any size: the bundled samples, and inputs for tests and benchmarks.

`python -m experiments.drawings` draws experiments/samples again.
"""

from pathlib import Path

import cv2
import numpy as np

from common import pixels
from common.io import images
from experiments import camera_files
from msgan import defocus

Size = tuple[int, int]


def _grain(size: Size, rng: np.random.Generator, finest: int = 2) -> np.ndarray:
    """Noise with detail at every scale, about 0 with a deviation near 1."""
    total = np.zeros(size[::-1], np.float32)
    for cell in finest * 2 ** np.arange(6):
        knots = rng.standard_normal((size[1] // cell + 2, size[0] // cell + 2), np.float32)
        total += cv2.resize(knots, size, interpolation=cv2.INTER_CUBIC)
    return total / 2.2


def street(size: Size = (640, 480), seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """A street at dusk, as raw thermal counts and in colour. Smoke hides one of its people."""
    rng = np.random.default_rng(seed)
    width, height = size
    # Red, green, blue and heat, painted together.
    canvas = np.empty((height, width, 4), np.uint8)
    sky = np.linspace((25, 40, 85, 15), (215, 130, 90, 45), height * 6 // 10 + 1)
    canvas[: len(sky)], canvas[len(sky) :] = sky[:, None], (52, 52, 58, 88)

    def box(left: float, top: float, right: float, bottom: float, paint: np.ndarray) -> None:
        rows = slice(max(int(top * height), 0), int(bottom * height))
        canvas[rows, max(int(left * width), 0) : int(right * width)] = paint

    left = 0.0
    while left < 1:
        right, top = left + rng.uniform(0.1, 0.2), rng.uniform(0.12, 0.4)
        box(left, top, right, 0.62, rng.uniform((45, 35, 35, 70), (115, 85, 80, 125)))
        for x in np.arange(left + 0.018, right - 0.03, 0.04):
            for y in np.arange(top + 0.03, 0.55, 0.075):
                lit = rng.random() < 0.35
                box(
                    x,
                    y,
                    x + 0.022,
                    y + 0.042,
                    np.array((250, 205, 115, 150) if lit else (22, 26, 36, 60)),
                )
        left = right + rng.uniform(0, 0.025)
    box(0, 0.62, 1, 0.68, np.array((92, 88, 86, 105)))
    for x in np.arange(0.02, 1, 0.17):
        box(x, 0.84, x + 0.09, 0.855, np.array((205, 200, 170, 70)))
    for x, y in ((0.2, 0.66), (0.52, 0.74), (0.76, 0.69)):
        at, tall, paint = np.array([x * width, y * height]), 0.24 * y * height, (38, 34, 44, 235)
        for start, end, thick in (
            *(((0, -0.74), (0, -0.45), 0.17), ((0, -0.93), (0, -0.92), 0.13)),
            *(((0, -0.45), (side * 0.12, 0), 0.07) for side in (-1, 1)),
            *(((0, -0.77), (side * 0.17, -0.47), 0.05) for side in (-1, 1)),
        ):
            ends = np.rint(at + tall * np.array([start, end])).astype(int).tolist()
            cv2.line(canvas, *ends, paint, max(round(thick * tall), 1), cv2.LINE_AA)

    scene = cv2.GaussianBlur(canvas, (0, 0), 0.7).astype(np.float32)
    ground = (scene[..., 3] > 55) * _grain(size, rng)
    rows, columns = np.ogrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    plume = np.exp(-(((columns - 0.76) / 0.17) ** 2) - ((rows - 0.6) / 0.27) ** 2).astype(
        np.float32
    )
    smoke = np.clip(plume * (1.7 + 0.3 * _grain(size, rng, 8)), 0, 1)[..., None]
    visible = scene[..., :3] * (1 + 0.06 * ground[..., None])
    visible += smoke * (np.array([128, 124, 126], np.float32) - visible)
    counts = 7800 + 1.7 * cv2.GaussianBlur(scene[..., 3] + 2 * ground, (0, 0), 0.8)
    return pixels.rescale(counts, 1, np.uint16), pixels.rescale(visible, 1, np.uint8)


def camera_file(size: Size = (640, 480), seed: int = 0) -> bytes:
    """The street as a FLIR camera saves it, with a narrower thermal view of a quarter the width."""
    counts, visible = street(size, seed)
    width, height = size
    view = counts[height // 8 : -(height // 8), width // 8 : -(width // 8)]
    celsius = pixels.resized(view, (width // 4, height // 4)) / 14 - 553
    return camera_files.flir(celsius, visible, real_to_ir=4 / 3)


def cards(size: Size = (640, 480), seed: int = 0) -> list[defocus.Layer]:
    """Three printed cards, far to near."""
    rng = np.random.default_rng(seed)
    width, height = size
    layers = []
    for word, depth, tint, corners in (
        ("FAR", 0.9, (95, 135, 175), ((0, 0), (1, 0), (1, 1), (0, 1))),
        ("MIDDLE", 0.5, (120, 160, 90), ((0.3, 0.3), (1, 0.2), (1, 1), (0.25, 1))),
        ("NEAR", 0.1, (215, 150, 50), ((0, 0.58), (0.5, 0.66), (0.56, 1), (0, 1))),
    ):
        paper = pixels.rescale(
            (1 + 0.13 * _grain(size, rng))[..., None] * np.array(tint, np.float32), 1, np.uint8
        )
        for _ in range(max(width * height // 5000, 20)):
            place = int(rng.uniform(-40, width)), int(rng.uniform(0, height))
            ink = (int(rng.choice([25, 240])),) * 3
            cv2.putText(
                paper,
                word,
                place,
                cv2.FONT_HERSHEY_SIMPLEX,
                rng.uniform(0.4, 1),
                ink,
                1,
                cv2.LINE_AA,
            )
        mask = np.zeros((height, width, 1), np.uint8)
        cv2.fillPoly(
            mask, [np.rint(np.multiply(corners, size)).astype(np.int32)], (255,), cv2.LINE_AA
        )
        flat = np.full(mask.shape, depth, np.float32)
        layers.append(defocus.Layer(defocus.linear(paper), mask / np.float32(255), flat))
    return layers


def stack(
    size: Size = (640, 480), count: int = 3, seed: int = 0
) -> tuple[list[np.ndarray], np.ndarray]:
    """Aligned frames of the cards, focused from near to far, and the truth."""
    layers = cards(size, seed)
    pictures = [defocus.render(layers, focus, 7) for focus in np.linspace(0.1, 0.9, count)]
    *frames, truth = (
        pixels.rescale(x, 255, np.uint8) for x in (*pictures, defocus.render(layers, 0, 0))
    )
    return frames, truth


def moved(
    image: np.ndarray, scale: float = 1, degrees: float = 0, shift: tuple[float, float] = (0, 0)
) -> np.ndarray:
    """What a camera that breathed, rolled or shook would have seen."""
    width, height = pixels.size(image)
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, scale)
    matrix[:, 2] += shift
    return cv2.warpAffine(image, matrix, (width, height), None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)


if __name__ == "__main__":
    folder = Path(__file__).with_name("samples")
    ir, visible = street()
    images.write(folder / "ir.png", cv2.resize(ir, (320, 240), interpolation=cv2.INTER_AREA))
    images.write(folder / "visible.jpg", visible)
    (folder / "radiometric.jpg").write_bytes(camera_file())
    for number, frame in enumerate(stack()[0], -1):
        shot = moved(frame, 1 + 0.015 * number, 0.3 * number)
        images.write(folder / "stack" / f"{number + 2}.jpg", shot, maker="")
