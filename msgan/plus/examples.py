"""Training examples for the focus `plus` network: scenes, with all that a step needs of them."""

import concurrent.futures
import functools
import multiprocessing

import cv2
import numpy as np

from common import hardware, parallel, pixels
from msgan.plus import features, solo
from msgan.plus.scenes import parts, shooting
from msgan.plus.scenes.parts import Photographs, Scene

Example = dict[str, np.ndarray]
GROUPS = slice(0, 2), slice(2, 7)  # An example's frames are a pair, and then a stack of five.
STEPS = 24  # The network's inputs are kept in 8 bits, with this many steps to the unit.
_CHUNK = 100  # Examples that a process renders at a time.


def _cells(plane: np.ndarray) -> np.ndarray:
    return features.halved(features.halved(plane.astype(np.float32)))


def _seen_in_context(frames: np.ndarray, repeats: np.ndarray, rng: np.random.Generator) -> Example:
    measures = [features.measure(x) for x in frames]
    totals = features.Totals(measures[0])
    for own, times in zip(measures, repeats, strict=True):
        totals.add(own, int(times))
    # A patch is brighter or darker than the whole stack, which sets the levels.
    black, level = totals.levels()
    black *= min(rng.uniform(0, 1.6), 1)
    level = black + max(level - black, 1) * 2 ** rng.uniform(-1.5, 1.5)
    context = features.Context(totals, black, level)
    fine, broad = map(np.array, zip(*map(context.inputs, measures), strict=True))
    return {"fine": fine, "broad": broad, "mean": context.mean[None], "reach": context.reach[None]}


def _seen_alone(frames: np.ndarray, rng: np.random.Generator) -> Example:
    change = 2 ** rng.uniform(-1.5, 1.5)
    gains = [solo.gain(x) * change * rng.uniform(0.92, 1.08) for x in frames]
    return {"features": np.array(list(map(solo.of_frame, frames, gains, strict=True)))}


def _targets(scene: Scene) -> Example:
    """For each cell and frame: whether it is the best, the cost of choosing it, and calm."""
    shares = np.array([_cells(x) for x in parts.masks(scene.best, len(scene.frames))])
    cost = np.array([_cells(x) for x in scene.regret])
    best = parts.masks(shares.argmax(0), len(shares))
    cost *= (1 - best) * np.maximum(2 * shares.max(0) - 1, 0)  # A cell that a seam halves is free.
    calm = (cost == 0) * (0 if scene.calm is None else _cells(scene.calm))
    return {
        name: np.rint(255 * planes).astype(np.uint8)
        for name, planes in {"best": best, "cost": cost, "calm": calm}.items()
    }


def _of_scene(scene: Scene, in_context: bool, rng: np.random.Generator) -> Example:
    # Five frames stand for a long stack, in which many are alike and most are far from the best.
    count = len(scene.frames)
    repeats = np.ones(count, np.float32)
    if count > 2 and scene.calm is None and rng.random() < 0.5:
        repeats += np.floor(
            np.minimum(3 * scene.regret.mean((1, 2)), 1) * 2 ** rng.uniform(0, 4, count)
        )
    frames = scene.frames
    seen = _seen_in_context(frames, repeats, rng) if in_context else _seen_alone(frames, rng)
    for name in seen.keys() - {"mean", "reach"}:
        seen[name] = np.clip(np.rint(seen[name] * STEPS), -127, 127).astype(np.int8)
    truth = pixels.rescale(scene.truth.astype(np.float32), 1, np.uint8)
    return seen | _targets(scene) | {"frames": frames, "truth": truth[None], "repeats": repeats}


def example(photographs: Photographs, side: int, in_context: bool, *seed: int) -> Example:
    """Each array has a row for each frame, or for each of the two scenes."""
    rng = np.random.default_rng(seed)
    pair, stack = (
        _of_scene(shooting.shoot(photographs, side, x.stop - x.start, rng), in_context, rng)
        for x in GROUPS
    )
    return {name: np.concatenate([pair[name], stack[name]]) for name in pair}


def _start_worker(make: functools.partial[Example]) -> None:
    global _make
    _make = make
    cv2.setNumThreads(1)


def _in_worker(index: int) -> Example:
    return _make(index)


_make: functools.partial[Example]


def rendered(make: functools.partial[Example], count: int) -> list[Example]:
    """`make(index)` for each index, in processes: the arrays are too small for threads to help."""
    start = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(
        hardware.cores(), start, _start_worker, (make,)
    ) as pool:
        made = pool.map(_in_worker, range(count), chunksize=_CHUNK)
        return list(parallel.progress(made, "example", desc="Rendering", total=count))
