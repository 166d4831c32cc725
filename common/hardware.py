"""Names the processor, for records and benchmarks."""

import os
import platform
import re
from pathlib import Path


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _about_processor(field: str) -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(rf"^{field}\s*: (.+)", info.read_text(), re.M) if info.exists() else None
    return found[1] if found else ""


def processor() -> str:
    name = _about_processor("model name") or platform.machine()
    return f"{name}, {cores()} core{'s' * (cores() > 1)}"


def has_bfloat16() -> bool:
    return "avx512_bf16" in _about_processor("flags").split()
