"""Trains a row afresh, from its flag file. That of `paper` and MsCNN is the paper's own."""

import logging
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from common.errors import FusionError
from experiments.baselines import registry
from experiments.tables.cache_keys import ROOT

log = logging.getLogger(__name__)


def trained(family: str, name: str, seed: int, folder: Path, more: Sequence[str]) -> Path | None:
    """The finished run's folder, or None for a row that has nothing to train."""
    if name in ("paper", "plus"):
        recipe = run_name = f"{family}_{name}"
    elif name in registry.FLAG_FILES:
        recipe, run_name = registry.FLAG_FILES[name], registry.run_name(name, seed)
    else:
        return None
    switches = [f"--seed={seed}"] if seed else []
    if name == "MsCNN":  # It is compared with `paper`.
        recipe, switches = "msgan_paper", ["--adversarial_weight=0"]
    family = "experiments.baselines" if name in registry.LEARNED else family
    run = folder.resolve() / run_name
    flags = f"--flagfile=experiments/flags/{recipe}.flags", *more, *switches
    log.info("Training %s in %s", name, run)
    words = [sys.executable, "-m", f"{family}.train", *flags, f"--run_dir={run}"]
    if subprocess.run(words, cwd=ROOT, stdout=subprocess.DEVNULL).returncode:
        raise FusionError(f"{name}: its training failed")
    return run
