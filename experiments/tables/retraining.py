"""Trains a row afresh, from the paper's own flag file where there is one."""

import logging
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from common.errors import FusionError
from experiments.baselines import registry
from experiments.tables.cache_keys import ROOT

log = logging.getLogger(__name__)


def trained(family: str, name: str, folder: Path, more: Sequence[str]) -> Path | None:
    """The finished run's folder, or None for a row that has nothing to train."""
    switches = registry.ABLATIONS[name].switches if name in registry.ABLATIONS else ()
    if name in registry.LEARNED:
        family, recipe = "experiments.baselines", registry.LEARNED[name].name
    elif name in (*registry.ABLATIONS, "paper", "plus"):
        recipe = f"{family}_{'plus' if name == 'plus' else 'paper'}"
    else:
        return None
    run = folder.resolve() / (registry.WEIGHTS[name] if switches else recipe)
    flags = f"--flagfile=experiments/flags/{recipe}.flags", *switches, *more
    log.info("Training %s in %s", name, run)
    words = [sys.executable, "-m", f"{family}.train", *flags, f"--run_dir={run}"]
    if subprocess.run(words, cwd=ROOT, stdout=subprocess.DEVNULL).returncode:
        raise FusionError(f"{name}: its training failed")
    return run
