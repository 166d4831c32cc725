"""The dry run: a few steps of each phase, timed, with nothing written."""

import itertools
import time
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from common import hardware
from common.training import blocks
from common.training.loop import Run
from common.training.task import Phase

UNTIMED = 3  # The first steps trace and compile.
ENOUGH_SECONDS, ENOUGH_STEPS = 4.0, 200


class Pace(NamedTuple):
    start_up: float  # Seconds, once.
    step: float  # Seconds.
    waiting: float  # The share of a step that it waits for its batch.


def pace(run: Run, phase: Phase, first: int = 0) -> Pace:
    began = time.monotonic()
    in_step = run.settings.distribute == "workers"  # They cannot each stop by their own clock.
    steps = run.run_steps(phase, range(first, first + UNTIMED + (10 if in_step else ENOUGH_STEPS)))
    list(itertools.islice(steps, UNTIMED))
    warm, waited, count = time.monotonic(), run.progress.input_seconds, 0
    while next(steps, None):
        count += 1
        if time.monotonic() - warm > ENOUGH_SECONDS and not in_step:
            break
    seconds = time.monotonic() - warm
    return Pace(warm - began, seconds / count, (run.progress.input_seconds - waited) / seconds)


def summary(run: Run) -> Iterator[str]:
    """Sizes and times, as comment lines for a flag file."""
    task, total = run.task, 0.0
    yield (f"# Generator: {blocks.parameters(task.generator):,} parameters")
    yield (f"# Discriminators: {sum(map(blocks.parameters, task.critics)):,} parameters")
    yield (f"# Hardware: {', '.join([hardware.processor(), *run.engine.accelerators])}")
    for phase, steps in run.remaining(task.steps):
        if len(steps) < task.steps / 100:
            continue  # Too short to matter.
        found = pace(run, phase, steps.start)
        total += found.start_up + found.step * len(steps)
        yield (
            f"# {phase.name.capitalize()}: {len(steps):,} steps of {1000 * found.step:.1f} ms, "
            f"{found.waiting:.1%} of it waiting for input"
        )
    yield (f"# Expected time, less validation: {timedelta(seconds=round(total))}")
