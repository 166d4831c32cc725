"""Where an infrared frame lies in the visible one, and the file that keeps it for a fixed rig."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from common import pixels
from common.errors import FusionError
from common.geometry import Size, scaling
from common.io import files

FORMAT = 1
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

    @classmethod
    def plain(cls, ir: Size, visible: Size, name: str = "ir") -> "Transform":
        """For frames that show the same view, at whatever resolution."""
        if not same_shape(ir, visible):
            raise FusionError(
                "{}: {} x {} has another aspect ratio than the visible frame's {} x {} and is not "
                "registered to it; calibrate with mjgan-calibrate".format(name, *ir, *visible)
            )
        return cls(scaling(ir, visible), ir, visible)

    @classmethod
    def between(
        cls, ir: np.ndarray, visible: np.ndarray, name: str, given: "Transform | None" = None
    ) -> "Transform":
        """The one given, if it fits these frames; with none, the plain one."""
        transform = given or cls.plain(pixels.size(ir), pixels.size(visible), name)
        transform.check(ir, visible, name)
        return transform

    @property
    def is_plain(self) -> bool:
        return bool(np.abs(self.matrix - scaling(self.ir_size, self.visible_size)).max() < 1e-9)

    def check(self, ir: np.ndarray, visible: np.ndarray, name: str) -> None:
        if (pixels.size(ir), pixels.size(visible)) != (self.ir_size, self.visible_size):
            raise FusionError(
                f"{name}: the frames are {pixels.describe(ir)} and {pixels.describe(visible)}, but "
                "the transform is for {} x {} and {} x {}".format(*self.ir_size, *self.visible_size)
            )

    def apply(self, ir: np.ndarray) -> np.ndarray:
        """The infrared frame on the visible frame's pixels, its rim repeated where it ends."""
        if self.is_plain:
            return pixels.resized(ir, self.visible_size)
        return cv2.warpPerspective(
            ir,
            self.matrix,
            self.visible_size,
            flags=cv2.INTER_CUBIC,
            borderMode=cv2.BORDER_REPLICATE,
        )

    def coverage_of(self, seen: np.ndarray) -> np.ndarray:
        """A mask of 0 and 255 on the infrared frame, moved to the visible one and feathered."""
        reached = cv2.warpPerspective(seen, self.matrix, self.visible_size, flags=cv2.INTER_NEAREST)
        window = (2 * round(_FEATHER * self.visible_size[0] / 2) + 1,) * 2
        return cv2.blur(cv2.erode(reached, np.ones(window, np.uint8)), window)

    @functools.cached_property
    def coverage(self) -> np.ndarray:
        """255 where the infrared frame reaches, fading to 0 where it does not."""
        return self.coverage_of(np.full(self.ir_size[::-1], 255, np.uint8))

    def save(self, path: str | Path) -> None:
        saved = {"format": FORMAT, "ir_size": self.ir_size, "visible_size": self.visible_size}
        files.write_text(
            files.expanded(path), json.dumps(saved | {"matrix": self.matrix.tolist()}) + "\n"
        )

    @classmethod
    def load(cls, path: str | Path) -> "Transform":
        try:
            saved = json.loads(files.expanded(path).read_bytes())
            matrix = np.array(saved["matrix"], float).reshape(3, 3)
            if saved["format"] != FORMAT or np.linalg.matrix_rank(matrix) < 3:
                raise ValueError(saved)
            (a, b), (c, d) = saved["ir_size"], saved["visible_size"]
            return cls(matrix, (int(a), int(b)), (int(c), int(d)))
        except (ValueError, KeyError, TypeError) as error:
            raise FusionError(f"{path}: is not a saved transform of format {FORMAT}") from error
