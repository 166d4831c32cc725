"""Chooses which frames to link, and refuses a frame that is like none of the others."""

import functools
import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from common import hardware, parallel
from common.errors import FusionError
from msgan import screening
from msgan.alignment import pairwise
from msgan.alignment.pairwise import Link
from msgan.alignment.pyramids import build_pyramid
from msgan.survey import Sketch

Pair = tuple[int, int]
STEADY_IN_GREY = 0.15  # The `transience` below which grey frames are surely photographs.
_THREADS = 4


def _groups(count: int, pairs: Iterable[Pair]) -> np.ndarray:
    """For each frame, the first of those that it is joined to by any path."""
    groups = np.arange(count)
    for pair in pairs:
        first, second = sorted(groups[list(pair)])
        groups[groups == second] = first
    return groups


def _strides(count: int) -> list[Pair]:
    """Links that leap over frames, which keep small errors from adding up."""
    powers = (2, 4) if count < 32 else (4, 16, 32)
    strides = itertools.takewhile(lambda x: x <= max(2, count / 6), powers)
    return [(i, i + stride) for stride in strides for i in range(0, count - stride, stride)]


def _returns(sketches: Sequence[Sketch]) -> list[Pair]:
    """Where a sweep comes back to a depth: distant frames that are sharp in the same places."""
    looks = np.array([np.sqrt(x.detail[1, ::2, ::2].ravel()) for x in sketches])
    sharpness, pairs = np.square(looks).max(1), []
    is_sharp = sharpness > sharpness.max() / 4
    for later in range(3, len(looks)):
        apart = np.square(looks[:later] - looks[later]).sum(1)
        earlier = int(apart[:-2].argmin())
        if apart[earlier] < apart[earlier + 1 :].max() / 3 and is_sharp[[earlier, later]].all():
            pairs.append((earlier, later))
    return pairs


def find_links(sketches: Sequence[Sketch], is_wide: bool) -> dict[Pair, Link]:
    """Links from each frame to the next, and to others further on. Unlike frames have none."""
    count, threads = len(sketches), min(hardware.cores(), _THREADS)
    pyramid = functools.lru_cache(2 * threads + 2)(lambda index: build_pyramid(sketches[index]))
    links: dict[Pair, Link] = {}

    def add(pairs: Iterable[Pair], is_known: bool = False) -> None:
        def find(pair: Pair) -> Link | None:
            start = chain[pair[1]] @ np.linalg.inv(chain[pair[0]]) if is_known else None
            return pairwise.link(pyramid(pair[0]), pyramid(pair[1]), start, is_wide)

        new = sorted({(i, j) for i, j in pairs if i >= 0 and j < count} - set(links))
        found = parallel.ordered_map(find, new, threads)
        links.update((pair, link) for pair, link in zip(new, found, strict=True) if link)

    add(neighbours := list(itertools.pairwise(range(count))))
    steps = (links[pair].matrix if pair in links else np.eye(3) for pair in neighbours)
    chain = list(itertools.accumulate(steps, lambda a, b: b @ a, initial=np.eye(3)))
    broken = [i for i, j in neighbours if (i, j) not in links]
    add([pair for i in broken for pair in ((i - 1, i + 1), (i, i + 2))] + _returns(sketches))
    add([(i, j) for i, j in _strides(count) if not any(i <= x < j for x in broken)], is_known=True)
    return links


def check_one_scene(sketches: Sequence[Sketch], pairs: Iterable[Pair]) -> None:
    """Names the first frame that no path of links joins to the largest group of frames."""
    groups = _groups(len(sketches), pairs)
    is_main = groups == np.bincount(groups).argmax()
    odd = ~is_main
    main = [x for x, inside in zip(sketches, is_main, strict=True) if inside]
    in_colour = any(x.has_colour for x in sketches)
    steady = screening.TRANSIENT if in_colour else STEADY_IN_GREY
    # Optical sections can be quite unlike each other, and share only their dark ground. But if
    # half of the frames make a steady picture, the others are of something else.
    if odd.any() and (is_dark := screening.on_dark_ground(sketches)).mean() >= 0.5:
        is_half = 2 * len(main) >= len(sketches) and (in_colour or len(main) > 2)
        if screening.transience(main if is_half else sketches) > steady:
            odd &= ~is_dark
    if odd.any():
        first, inside = int(odd.argmax()), np.flatnonzero(is_main)
        other = inside[np.abs(inside - first).argmin()]
        raise FusionError(
            f"{sketches[first].name}: does not show the same scene as {sketches[other].name}"
        )
