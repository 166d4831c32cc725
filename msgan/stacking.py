"""A stack: the frames that are worth fusing, read a few at a time, with where each lies."""

import dataclasses
import itertools
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from common import hardware, parallel
from common.errors import FusionError
from common.frame import Frame
from common.io.frames import LazyFrame
from common.models.runtime import ExportedModel
from msgan import screening, survey
from msgan.alignment import exposure, plan, scales
from msgan.alignment.plan import Placement
from msgan.spool import Spool, room

log = logging.getLogger(__name__)

MAX_AHEAD = 4  # Frames being read or scored at once, however many cores there are.
MAX_SPOOLED = 2**29  # Bytes of decoded frames that are put by, to save decoding them again.


class Stacked(NamedTuple):
    image: Frame
    # Where each pixel came from. A model gives 0 for the first frame that it saw and 1 for the
    # last; `Stack.finished` turns that into frame numbers.
    depth: np.ndarray | None = None


class Model(Protocol):
    """What a stack needs of a focus model. `paper.inference` and `plus.inference` provide it."""

    exported: ExportedModel
    has_depth: bool

    def fuse(self, stack: Stack, with_depth: bool) -> Stacked: ...


class Chooser(Model, Protocol):
    """A model that `has_depth` chooses among the frames, so one stack can choose for others."""

    def fuse_together(self, stacks: Sequence[Stack], with_depth: bool) -> list[Stacked]: ...


@dataclass(frozen=True)
class Handling:
    """What the user chooses about a stack. docs/guide/focus.md explains each."""

    align: bool = True
    reference: int | None = None  # By default, the middle one of the frames that are used.
    motion: str = "auto"
    match_exposure: bool = True
    crop: bool = False

    def __post_init__(self) -> None:
        if self.motion not in plan.MOTIONS:
            raise FusionError(f"motion: {self.motion!r} is not one of {', '.join(plan.MOTIONS)}")


def _in_order[Item, Outcome](
    work: Callable[[Item], Outcome], items: Iterable[Item]
) -> Iterator[Outcome]:
    return parallel.ordered_map(work, items, min(hardware.cores(), MAX_AHEAD))


class Stack:
    """Frames and where they lie. `frames` must allow being read more than once.

    Frames that hold nothing are left out. `numbers` are those of the others, and an index
    counts only those.
    """

    def __init__(
        self,
        frames: Iterable[LazyFrame],
        handling: Handling,
        is_z_stack: bool = False,
        numbers: Sequence[int] | None = None,
    ) -> None:
        """`is_z_stack` is for a microscope's file that says so. `numbers` replace the screening."""
        self.handling, self.frames, self._is_z_stack = handling, frames, is_z_stack
        self._spooled: dict[int, LazyFrame] = {}
        found = list(_in_order(self._surveyor(), enumerate(frames)))
        self._paths, self._surveyed = [x for x, _ in found], [x for _, x in found]
        self.names = [x.name for x in self._surveyed]
        self._check()
        self.left_out: dict[int, str] = {}  # Why, by the frame's number.
        self._use(numbers or range(len(found)))
        if not numbers:
            self._screen(screening.BLANK)
            self._screen(screening.SPOILT)
        self.is_sections = screening.are_sections(self._sketches)
        is_measurement = is_z_stack and not any(x.has_colour for x in self._sketches)
        self._keeps_brightness = (
            is_measurement or self.is_sections or exposure.really_differ(self._sketches)
        )
        if not numbers and not self.is_sections:  # A section's glow is part of the specimen.
            in_order = screening.OUT_OF_SWEEP if handling.align else {}
            self._screen(screening.OUT_OF_FOCUS | in_order, may_be_reference=True)
        scales.check_profiles(self._sketches, self._sketches[self.reference])
        self.placements = [Placement()] * len(self)

    def _surveyor(self) -> Callable[[tuple[int, LazyFrame]], tuple]:
        greys, decoded = Spool() if self.handling.align else None, Spool()
        most = min(MAX_SPOOLED, room() // 4)

        def look(item: tuple[int, LazyFrame]) -> tuple:
            number, lazy = item
            frame = lazy.read()
            if not self._is_z_stack:  # A measurement may well be below 0.
                frame.check_not_signed()
            if lazy.path and decoded.size + frame.pixels.nbytes <= most:
                self._spooled[number] = LazyFrame(decoded.put_frame(frame))
            return lazy.path, survey.sketch(frame, greys)

        return look

    def _check(self) -> None:
        count, wanted = len(self.names), self.handling.reference
        if count < 2:
            raise FusionError(f"{[*self.names, 'frames'][0]}: a stack needs two frames or more")
        if wanted is not None and not 0 <= wanted < count:
            raise FusionError(f"reference: there is no frame {wanted} among {count}")
        first = self._surveyed[0]
        for own in self._surveyed:
            if own.size != first.size:
                sizes = ["{} x {}".format(*x.size) for x in (own, first)]
                raise FusionError(f"{own.name}: is {sizes[0]}, but {first.name} is {sizes[1]}")

    def _use(self, numbers: Iterable[int]) -> None:
        """Chooses the reference among these frames, and the way to its scale for each."""
        self.numbers, wanted = list(numbers), self.handling.reference
        self.reference = self.numbers.index(wanted) if wanted in self.numbers else len(self) // 2
        own, paths = ([x[n] for n in self.numbers] for x in (self._surveyed, self._paths))
        self._conversions = scales.conversions(own, paths, self.reference)
        self._sketches = [x.scaled(to.factor) for x, to in zip(own, self._conversions, strict=True)]

    def _screen(self, tests: dict[str, screening.Test], may_be_reference: bool = False) -> None:
        own = dict(zip(self.numbers, self._sketches, strict=True))
        found, wanted = screening.left_out(own, tests), self.handling.reference
        if wanted is not None and wanted in found:
            if may_be_reference:
                del found[wanted]
            elif not self._is_z_stack:  # Whose planes all have one geometry.
                raise FusionError(
                    f"{self.names[wanted]}: is {found[wanted]}; choose another reference"
                )
        if found:
            self.left_out |= found
            self._use(number for number in self.numbers if number not in found)

    def align(self) -> None:
        """Finds each frame's warp and gain, as far as `handling` asks for them."""
        how = self.handling
        if not how.align or len(self) < 2:
            return
        matrices = plan.warps(
            self._sketches, self.reference, how.motion, self.is_sections, self._is_z_stack
        )
        self.place(matrices)

    def place(self, matrices: Sequence[np.ndarray | None]) -> None:
        gains: Sequence[np.ndarray | None] = [None] * len(self)
        if self.handling.align and self.handling.match_exposure and not self._keeps_brightness:
            gains = exposure.gains(self._sketches, matrices, self.reference)
        self.placements = list(map(Placement, matrices, gains, strict=True))

    def say_what_is_left_out(self) -> None:
        """One line for each run of frames that are left out for one reason."""
        runs = itertools.groupby(enumerate(self.names), lambda item: self.left_out.get(item[0]))
        for reason, run in runs:
            first, *others = (name for _, name in run)
            if reason and len(others) > 1:
                log.warning("%s to %s: left out, as they are %s.", first, others[-1], reason)
            elif reason:
                for name in (first, *others):
                    log.warning("%s: left out, as it is %s.", name, reason)

    def __len__(self) -> int:
        return len(self.numbers)

    def _lazy(self) -> Iterator[LazyFrame]:
        if all(number in self._spooled for number in self.numbers):
            return (self._spooled[number] for number in self.numbers)
        used = set(self.numbers)
        return (self._spooled.get(n, lazy) for n, lazy in enumerate(self.frames) if n in used)

    def read(self, index: int) -> Frame:
        lazy = next(itertools.islice(self._lazy(), index, None))
        return self._conversions[index].apply(lazy.read())

    def map_placed[Outcome](self, work: Callable[[Frame, Placement], Outcome]) -> Iterator[Outcome]:
        """`work(frame, placement)` for each frame, a few at a time. It is not yet warped."""

        def do(item: tuple[LazyFrame, scales.Conversion, Placement]) -> Outcome:
            return work(item[1].apply(item[0].read()), item[2])

        return _in_order(do, zip(self._lazy(), self._conversions, self.placements, strict=True))

    def map[Outcome](self, work: Callable[[Frame], Outcome]) -> Iterator[Outcome]:
        return self.map_placed(lambda frame, _: work(frame))

    def placement(self, index: int) -> Placement:
        return self.placements[index]

    def aligned(self) -> Iterator[Frame]:
        """Each frame on the reference's pixels, which shows where the frame does not reach."""
        behind = None
        if any(placement.matrix is not None for placement in self.placements):
            behind = plan.placed(self.read(self.reference), self.placement(self.reference), None)
        for index, frame in enumerate(self.map(lambda frame: frame)):
            yield plan.placed(frame, self.placement(index), behind)

    def shared_area(self) -> tuple[slice, slice]:
        """The rows and columns of the reference frame that every frame reaches."""
        area = plan.shared_area(self.placements, self._sketches[0].size)
        if any(x.stop <= x.start for x in area):
            raise FusionError(f"{self.names[0]}: no area is in every frame, so do not crop")
        return area

    @property
    def area(self) -> tuple[slice, slice]:
        """Those that the result shows."""
        return self.shared_area() if self.handling.crop else np.s_[:, :]

    def finished(self, stacked: Stacked) -> Stacked:
        """A model's result, cut to `area`, with the reference's profile and depth in frames."""
        image, depth = stacked
        image = dataclasses.replace(image, profile=self._sketches[self.reference].profile)
        if depth is not None:
            steps = np.linspace(0, 1, len(self))
            depth = np.interp(depth[self.area], steps, self.numbers).astype(np.float32)
        return Stacked(image.cut(self.area), depth)

    def fuse(self, model: Model, with_depth: bool = False) -> Stacked:
        if len(self) > 1:
            return self.finished(model.fuse(self, with_depth))
        only = self.read(0)
        only = dataclasses.replace(only, pixels=only.pixels.copy())  # It may be the caller's.
        return self.finished(Stacked(only, np.zeros(only.pixels.shape[:2]) if with_depth else None))
