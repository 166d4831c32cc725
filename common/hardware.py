"""How many cores there are to use, and the processor's name for records and benchmarks."""

import contextlib
import functools
import math
import os
import platform
import re
from collections.abc import Iterator
from pathlib import Path

_GROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_QUOTA_FILES = {  # By where a control group's hierarchy is mounted: version 2, and version 1.
    "": ("cpu.max",),
    "cpu": ("cpu.cfs_quota_us", "cpu.cfs_period_us"),
}


def _quotas() -> Iterator[int]:
    """The CPU quota, in cores, of each control group that this process is under."""
    listed = _MEMBERSHIP.read_text() if _MEMBERSHIP.exists() else ""
    own = [Path(name) for name in re.findall(r"^\d+:(?:|.*\bcpu\b.*?):/(.*)", listed, re.M)]
    for group in {Path(), *own, *(parent for path in own for parent in path.parents)}:
        for mount, names in _QUOTA_FILES.items():
            with contextlib.suppress(OSError, ValueError):  # No such file, or "max" for no quota.
                text = " ".join((_GROUPS / mount / group / name).read_text() for name in names)
                quota, period = map(int, text.split())
                if quota > 0:
                    yield math.ceil(quota / period)


@functools.cache
def cores() -> int:
    """The cores that this process may use. A container sees all its host's, but has a quota."""
    seen = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([seen or 1, *_quotas()])


def is_limited() -> bool:
    """Whether the machine has more cores than we may use. Libraries count them all."""
    return cores() < (os.cpu_count() or 1)


def _about_processor(field: str) -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(rf"^{field}\s*: (.+)", info.read_text(), re.M) if info.exists() else None
    return found[1] if found else ""


def processor() -> str:
    name = _about_processor("model name") or platform.machine()
    return f"{name}, {cores()} core{'s' * (cores() > 1)}"


def has_bfloat16() -> bool:
    return "avx512_bf16" in _about_processor("flags").split()
