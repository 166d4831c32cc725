"""Fuses a hyperstack along Z, for each time point and channel."""

import dataclasses
import functools
import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from common import pixels
from common.errors import FusionError
from common.frame import Frame
from msgan.spool import Spool
from msgan.stacking import Chooser, Handling, Model, Stack, Stacked

if TYPE_CHECKING:
    from common.io.hyperstack import Hyperstack

log = logging.getLogger(__name__)

MOST_NAMED = 4  # With more stacks than this, the planes that are left out get one line in all.
# ImageJ's colours for channels that have none of their own.
_COLOURS = (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1), (0, 1, 1), (1, 0, 1), (1, 1, 0)

Planes = list[list[Callable[[], Frame]]]  # By time, and then channel.


class Projected(NamedTuple):
    images: Planes
    depths: Planes  # In planes from the first. One channel only, if one decides for all.
    area: tuple[slice, slice] = np.s_[:, :]  # What they show of the reference plane.


def _stacks(source: Hyperstack, time: int, how: Handling, focus_channel: int | None) -> list[Stack]:
    """One for each channel. All are moved alike, so that they stay in register."""
    lead = focus_channel or 0
    guide = Stack(source.frames(time, lead), how, is_z_stack=True)
    numbers = None if focus_channel is None else guide.numbers
    plain = dataclasses.replace(how, align=False)
    stacks = [
        guide if channel == lead else Stack(source.frames(time, channel), plain, True, numbers)
        for channel in range(source.places.shape[1])
    ]
    if how.motion != "auto" or not any(stack.is_sections for stack in stacks):
        guide.align()
    for stack in stacks:
        if stack is not guide:
            nearest = (np.abs(np.subtract(guide.numbers, x)).argmin() for x in stack.numbers)
            stack.place([guide.placements[index].matrix for index in nearest])
    return stacks


def _fuse(stacks: list[Stack], model: Model, with_depth: bool, lead: int | None) -> list[Stacked]:
    if lead is None or len(stacks[lead]) < 2:
        return [stack.fuse(model, with_depth) for stack in stacks]
    order = [lead, *(channel for channel in range(len(stacks)) if channel != lead)]
    fused = cast(Chooser, model).fuse_together([stacks[x] for x in order], with_depth)
    return [stack.finished(fused[order.index(x)]) for x, stack in enumerate(stacks)]


def project(
    source: Hyperstack,
    model: Model,
    how: Handling,
    focus_channel: int | None = None,
    with_depth: bool = False,
    visit: Callable[[list[Stack]], None] = lambda stacks: None,
) -> Projected:
    """Each time point's stacks are shown to `visit`, uncropped, and then let go."""
    times, channels, count = source.places.shape
    if focus_channel is not None and not 0 <= focus_channel < channels:
        raise FusionError(
            f"{source.name}: has no channel {focus_channel}; they are numbered 0 to {channels - 1}"
        )
    if times > 1 and how.reference is None:  # Or the geometry could jump from one to the next.
        how = dataclasses.replace(how, reference=count // 2)
    spool, images, depths, areas, left_out = Spool(), [], [], [], []
    for time in range(times):
        stacks = _stacks(source, time, dataclasses.replace(how, crop=False), focus_channel)
        fused = _fuse(stacks, model, with_depth, focus_channel)
        images.append([spool.put_frame(x.image) for x in fused])
        deciding = fused if focus_channel is None else [fused[focus_channel]]
        depths.append([spool.put_frame(Frame(x.depth)) for x in deciding if x.depth is not None])
        areas += [stack.shared_area() for stack in stacks if how.crop]
        for stack in stacks:
            left_out += [stack.names[number] for number in sorted(stack.left_out)]
            if times * channels <= MOST_NAMED:
                stack.say_what_is_left_out()
        visit(stacks)
    if left_out and times * channels > MOST_NAMED:
        more = f", and {len(left_out) - 1} more planes" * (len(left_out) > 1)
        log.warning("%s%s: left out, as holding nothing in focus.", left_out[0], more)
    if not areas:
        return Projected(images, depths)
    rows, columns = (
        slice(max(x.start for x in own), min(x.stop for x in own))
        for own in zip(*areas, strict=True)
    )

    def cut(frame: Frame) -> Frame:
        return frame.cut((rows, columns))

    return Projected(changed(images, cut), changed(depths, cut), (rows, columns))


def changed(planes: Planes, change: Callable[[Frame], Frame]) -> Planes:
    def read(plane: Callable[[], Frame]) -> Frame:
        return change(plane())

    return [[functools.partial(read, plane) for plane in time] for time in planes]


def composite(source: Hyperstack, channels: list[Frame]) -> Frame:
    """One picture of a time point, as a viewer shows it: each channel in its colour, added up."""
    first, table = channels[0], source.tags.get("colormap")
    if len(channels) == 1:
        if table is None or first.pixels.dtype != np.uint8:
            return first
        return dataclasses.replace(first, pixels=(table.T >> 8).astype(np.uint8)[first.pixels])
    colours = source.calibration.colours
    if len(set(colours)) < len(channels):
        colours = [_COLOURS[index % len(_COLOURS)] for index in range(len(channels))]
    lit = (
        pixels.rgb(x.pixels) * np.array(c, np.float32)
        for x, c in zip(channels, colours, strict=False)
    )
    total, white = functools.reduce(np.add, lit), max(x.white for x in channels)
    return Frame(pixels.rescale(total, 1, first.pixels.dtype), "result", stated_white=white)
