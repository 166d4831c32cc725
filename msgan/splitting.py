"""Cuts a card's shots into stacks, at the pauses between them and where the scene changes."""

import collections
import contextlib
import functools
import itertools
import logging
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from common import hardware, parallel, pixels
from common.errors import FusionError
from common.frame import Frame
from common.geometry import corner_movement
from common.io import frames, tags
from msgan import screening, survey
from msgan.alignment import pairwise
from msgan.alignment.pyramids import build_pyramid
from msgan.spool import Spool
from msgan.stacking import MAX_AHEAD
from msgan.survey import Sketch

log = logging.getLogger(__name__)

# A pause is so many times as long as the intervals around it, and so many seconds longer.
PAUSE_FACTOR, PAUSE_SECONDS = 4, 8
SLOW = 30  # Seconds between shots.
REFRAMED = 0.15  # A shot that moves by this share of its longer side begins a new stack.
_PIXELS = 120_000  # Shots are compared at this size.
_MOST_SKIPPED = 2  # Odd shots in a row, after which the stack may still go on.


class Shot(NamedTuple):
    path: Path
    time: float | None  # Seconds.
    size: tuple[int, int] | None = None  # None, like the sketch, if the file is damaged.
    sketch: Sketch | None = None


def _time(path: Path) -> float | None:
    """When the camera says that it took the shot. A file's own date is that of its copying."""
    exif = tags.read(path).exif
    for key in ("Photo.DateTimeOriginal", "Image.DateTimeOriginal"):
        with contextlib.suppress(KeyError, ValueError):
            whole = datetime.strptime(exif[f"Exif.{key}"].strip()[:19], "%Y:%m:%d %H:%M:%S")
            part = exif.get("Exif.Photo.SubSecTimeOriginal", "").strip()
            fraction = float(f"0.{part}") if part.isdecimal() else 0
            return (whole - datetime(2000, 1, 1)).total_seconds() + fraction
    return None


def _shot(path: Path, spool: Spool) -> Shot:
    try:
        frame = frames.read_single(path)
    except FusionError:
        return Shot(path, None)  # It stays with its neighbours, whose job then names it.
    small = pixels.to_depth(pixels.shrink(frame.pixels, _PIXELS), np.uint16, frame.white)
    sketch = survey.sketch(Frame(small, str(path), stated_white=65535), spool)
    return Shot(path, _time(path), pixels.size(frame.pixels), sketch)


def _pace(gaps: np.ndarray) -> float:
    """From the gaps on one side of a shot, nearest first. Long, uneven ones set none."""
    is_even = len(gaps) > 1 and gaps[:2].max() < 1.5 * gaps[:2].min()
    return float(gaps[0]) if is_even else min((x for x in gaps if x < SLOW), default=np.nan)


def pauses(times: Sequence[float]) -> list[int]:
    """The shots that come after a pause, judged by the slower of the paces before and after it."""
    gaps, found = np.diff(times), []
    for index, gap in enumerate(gaps):
        pace = np.fmax(_pace(gaps[:index][::-1][:3]), _pace(gaps[index + 1 :][:3]))
        if gap > PAUSE_FACTOR * pace and gap > pace + PAUSE_SECONDS:
            found.append(index + 1)
    return found


def _bursts(shots: list[Shot]) -> Iterator[list[Shot]]:
    """In the order of shooting, if all have a time: a camera's file numbers start again at 0."""
    if all(x.time is not None for x in shots if x.sketch):
        times = [next((x.time for x in shots if x.time is not None), 0.0)]
        for shot in shots:  # A damaged file keeps its place after the shot before it.
            times.append(times[-1] if shot.time is None else shot.time)
        shots = [shots[index] for index in np.argsort(times[1:], kind="stable")]
    timed = [(index, x.time) for index, x in enumerate(shots) if x.time is not None]
    cuts = [timed[index][0] for index in pauses([time for _, time in timed])]
    return (shots[a:b] for a, b in itertools.pairwise([0, *cuts, len(shots)]))


def _is_same_view(first: Shot, second: Shot) -> bool:
    assert first.sketch and second.sketch
    if first.size != second.size:
        return False
    if min(first.sketch.size) < 2 * survey.MIN_SIDE:
        return True
    link = pairwise.link(build_pyramid(first.sketch), build_pyramid(second.sketch))
    size = first.sketch.size
    return link is not None and corner_movement(link.matrix, size) < REFRAMED * max(size)


def _holds_nothing(shot: Shot, beside: Sequence[Shot]) -> bool:
    """Whether fusing would leave it out of a stack with those others."""
    own = dict(enumerate(x.sketch for x in (shot, *beside) if x.sketch))
    tests = screening.BLANK | screening.SPOILT | screening.OUT_OF_FOCUS
    return shot.size == beside[0].size and 0 in screening.left_out(own, tests)


def _scenes(shots: list[Shot]) -> Iterator[list[Shot]]:
    """Groups of readable shots. A misfire or a stray shot amid a stack does not cut it in two."""
    group, index = shots[:1], 1
    while index < len(shots):
        ahead = shots[index : index + 1 + _MOST_SKIPPED]
        skipped = next((n for n, x in enumerate(ahead) if _is_same_view(group[-1], x)), None)
        if skipped is None or (skipped > 1 and _is_same_view(*ahead[:2])):
            yield group
            group, skipped = [], 0
        yield from ([x] for x in ahead[:skipped])
        group.append(ahead[skipped])
        index += skipped + 1
    if group:
        yield group


def _stacks(shots: list[Shot]) -> Iterator[list[Shot]]:
    """Of one burst. A shot that is damaged or holds nothing goes with the stack that it lies in."""
    readable = [x for x in shots if x.sketch]
    empty = set()
    for index, shot in enumerate(readable):
        near = readable[max(index - 2, 0) : index], readable[index + 1 : index + 3]
        # A dark scene after a bright one is no misfire, so both sides must say so.
        if any(near) and all(_holds_nothing(shot, side) for side in near if side):
            empty.add(shot.path)
    groups = list(_scenes([x for x in readable if x.path not in empty]))
    homes = {x.path: number for number, group in enumerate(groups) if group[1:] for x in group}
    lone = {group[0].path for group in groups if not group[1:]}
    home, members = next(iter(homes.values()), None), collections.defaultdict(list)
    for shot in shots:
        home = homes.get(shot.path, home)
        if shot.path in lone or home is None or shot.size not in (None, groups[home][0].size):
            log.warning("%s: left out, as it is not part of a stack.", shot.path)
        else:
            members[home].append(shot)
    yield from members.values()


def split(paths: Sequence[Path]) -> list[list[Path]]:
    """The stacks among these single pictures, each in order. Those in none are named."""
    look = functools.partial(_shot, spool=Spool())
    found = parallel.ordered_map(look, paths, min(hardware.cores(), MAX_AHEAD))
    shots = list(parallel.progress(found, "shot", total=len(paths)))
    return [[x.path for x in stack] for burst in _bursts(shots) for stack in _stacks(burst)]
