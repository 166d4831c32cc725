"""What a job is, and what it hands back to a command or a report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from common.frame import Frame


@dataclass(frozen=True)
class Result:
    title: str
    image: Frame  # For a video, its first frame.
    model: str  # Which model made it.
    metrics: str  # The group of metrics that suits this kind of fusion.
    sources: Sequence[Frame] = ()  # As they were fused, on the image's pixels; only if asked for.


class Job(NamedTuple):
    """One fusion, with all that it reads and writes, so that those can be checked beforehand."""

    inputs: Sequence[Path]
    outputs: Sequence[Path]  # The fused image first.
    run: Callable[[], Result]
