"""Where an infrared frame lies in the visible one, and the file that keeps it for a fixed rig."""

import functools
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from common import pixels
from common.errors import FusionError
from common.geometry import Size, projected, scaling, square_grid
from common.io import files
from mjgan.registration import lens

FORMAT = 2
WAYS_ON = (
    "run mjgan-calibrate, which uses many pairs, a chessboard or points that you click, "
    "and give its result as --transform"
)
ASSUMED = f"taken to be in register, which the pictures could not confirm; if it is not, {WAYS_ON}"
_FEATHER = 0.01  # Of the width: how gently the infrared frame ends, where it ends inside the view.


def same_shape(ir: Size, visible: Size) -> bool:
    """Whether the aspect ratios agree, to within a pixel of the smaller frame or half a percent."""
    (width, height), larger = sorted([ir, visible])
    return abs(height - width * larger[1] / larger[0]) <= max(1, height / 200)


@dataclass(frozen=True, eq=False)
class Transform:
    matrix: np.ndarray  # 3 x 3, from infrared to visible pixel centres (x, y, 1).
    ir_size: Size
    visible_size: Size
    distortion: float = 0.0  # Of the infrared frame. It is taken out before the matrix applies.
    is_assumed: bool = False  # The frames were taken to be in register, on no evidence. Not saved.

    @classmethod
    def plain(cls, ir: Size, visible: Size, name: str = "ir") -> Transform:
        """For frames that show the same view, at whatever resolution."""
        if not same_shape(ir, visible):
            raise FusionError(
                "{}: {} x {} has another aspect ratio than the visible frame's {} x {} and is not "
                "registered to it; {}".format(name, *ir, *visible, WAYS_ON)
            )
        return cls(scaling(ir, visible), ir, visible)

    @classmethod
    def between(
        cls, ir: np.ndarray, visible: np.ndarray, name: str, given: Transform | None = None
    ) -> Transform:
        """The one given, if it fits these frames; with none, the plain one."""
        transform = given or cls.plain(pixels.size(ir), pixels.size(visible), name)
        transform.check(ir, visible, name)
        return transform

    @property
    def is_plain(self) -> bool:
        apart = np.abs(self.matrix - scaling(self.ir_size, self.visible_size)).max()
        return bool(apart < 1e-9 and not self.distortion)

    def check(self, ir: np.ndarray, visible: np.ndarray, name: str) -> None:
        if (pixels.size(ir), pixels.size(visible)) != (self.ir_size, self.visible_size):
            raise FusionError(
                f"{name}: the frames are {pixels.describe(ir)} and {pixels.describe(visible)}, but "
                "the transform is for {} x {} and {} x {}".format(*self.ir_size, *self.visible_size)
            )

    def to_visible(self, points: ArrayLike) -> np.ndarray:
        """Where infrared points lie in the visible frame. The last axis is (x, y)."""
        straight = lens.straightened(np.asarray(points, float), self.ir_size, self.distortion)
        return projected(straight, self.matrix)

    def to_ir(self, points: ArrayLike) -> np.ndarray:
        """The inverse of `to_visible`."""
        straight = projected(np.asarray(points, float), np.linalg.inv(self.matrix))
        return lens.distorted(straight, self.ir_size, self.distortion)

    def resized(self, ir: Size, visible: Size) -> Transform:
        """The same transform, for the same two views at other resolutions."""
        if self.is_plain:
            return Transform(scaling(ir, visible), ir, visible)
        matrix = scaling(self.visible_size, visible) @ self.matrix @ scaling(ir, self.ir_size)
        return Transform(matrix, ir, visible, self.distortion)

    @functools.cached_property
    def zoom(self) -> float:
        """Visible pixels to an infrared one, in the middle of the frame."""
        middle, *beside = self.to_visible(np.array(self.ir_size) / 2 + np.eye(3, 2, -1))
        return float(np.sqrt(abs(np.linalg.det(beside - middle))))

    def distance(self, other: Transform) -> float:
        """How far apart the two put the infrared frame's points, on average, in widths of it."""
        points = (square_grid(4) / 9 + 0.5) * self.ir_size
        apart = np.linalg.norm(self.to_visible(points) - other.to_visible(points), axis=1)
        return float(apart.mean() / self.zoom / self.ir_size[0])

    def _pushed(self, ir: np.ndarray, method: int, border: int) -> np.ndarray:
        if self.distortion:
            return lens.resampled(ir, self.to_ir, self.visible_size, method, border)
        return cv2.warpPerspective(ir, self.matrix, self.visible_size, None, method, border)

    def apply(self, ir: np.ndarray) -> np.ndarray:
        """The infrared frame on the visible frame's pixels, its rim repeated where it ends."""
        if self.is_plain:
            return pixels.resized(ir, self.visible_size)
        return self._pushed(ir, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)

    def pull(self, visible: np.ndarray, size: Size) -> np.ndarray:
        """The infrared frame's view of the visible one, at that size. Its rim is repeated too."""
        if self.is_plain:
            return pixels.resized(visible, size)
        # Sampling skips pixels where it shrinks, so those are averaged first.
        step = max(self.zoom * self.ir_size[0] / size[0], 1)
        if step > 1.4:
            width, height = (max(round(side / step), 1) for side in self.visible_size)
            visible = pixels.resized(visible, (width, height))
        source_of = self._sources(size, pixels.size(visible))
        return lens.resampled(visible, source_of, size, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)

    def pulled_coverage(self, size: Size) -> np.ndarray:
        """255 where `pull` shows the visible frame, and 0 where that has ended."""
        whole = np.full(self.visible_size[::-1], 255, np.uint8)
        source_of = self._sources(size, self.visible_size)
        return lens.resampled(whole, source_of, size, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)

    def _sources(self, ir: Size, visible: Size) -> Callable[[np.ndarray], np.ndarray]:
        before, after = scaling(ir, self.ir_size), scaling(self.visible_size, visible)
        return lambda points: projected(self.to_visible(projected(points, before)), after)

    def coverage_of(self, seen: np.ndarray) -> np.ndarray:
        """A mask of 0 and 255 on the infrared frame, moved to the visible one and feathered."""
        reached = self._pushed(seen, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
        window = (2 * round(_FEATHER * self.visible_size[0] / 2) + 1,) * 2
        return cv2.blur(cv2.erode(reached, np.ones(window, np.uint8)), window)

    @functools.cached_property
    def coverage(self) -> np.ndarray:
        """255 where the infrared frame reaches, fading to 0 where it does not."""
        return self.coverage_of(np.full(self.ir_size[::-1], 255, np.uint8))

    def save(self, path: str | Path) -> None:
        saved = {"format": FORMAT, "ir_size": self.ir_size, "visible_size": self.visible_size}
        saved |= {"matrix": self.matrix.tolist(), "distortion": float(self.distortion)}
        files.write_text(files.expanded(path), json.dumps(saved) + "\n")

    @classmethod
    def load(cls, path: str | Path) -> Transform:
        try:
            saved = json.loads(files.expanded(path).read_bytes())
            if saved["format"] > FORMAT:
                raise FusionError(f"{path}: was saved by a later release; upgrade to read it")
            matrix = np.asarray_chkfinite(saved["matrix"], float).reshape(3, 3)
            distortion = 0.0 if saved["format"] == 1 else float(saved["distortion"])
            if np.linalg.matrix_rank(matrix) < 3 or not abs(distortion) <= lens.MOST:
                raise ValueError(saved)
            (a, b), (c, d) = saved["ir_size"], saved["visible_size"]
            return cls(matrix, (int(a), int(b)), (int(c), int(d)), distortion)
        except FusionError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            raise FusionError(f"{path}: is not a saved transform") from error
