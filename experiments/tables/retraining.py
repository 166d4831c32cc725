"""Trains a row afresh, from the paper's own flag file where there is one."""

import logging
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from common.errors import FusionError
from experiments.tables import methods
from experiments.tables.fingerprints import ROOT

log = logging.getLogger(__name__)

SWITCHES = {
    "paper": [],
    "complete": [],
    "without MFE": ["--nomfe"],
    "without JAF": ["--nojaf"],
    "without both": ["--nomfe", "--nojaf"],
    "MsCNN": ["--adversarial_weight=0"],
}


def trained(family: str, name: str, folder: Path, more: Sequence[str]) -> Path | None:
    """The finished run's folder, or None for a row that has nothing to train."""
    if name in methods.LEARNED:
        family, recipe = "experiments.baselines", methods.LEARNED[name]
    elif name in SWITCHES or name == "plus":
        recipe = f"{family}_{'plus' if name == 'plus' else 'paper'}"
    else:
        return None
    run = folder.resolve() / (methods.TRAINED[name] if SWITCHES.get(name) else recipe)
    flags = f"--flagfile=experiments/flags/{recipe}.flags", *SWITCHES.get(name, []), *more
    log.info(f"Training {name} in {run}")
    words = [sys.executable, "-m", f"{family}.train", *flags, f"--run_dir={run}"]
    if subprocess.run(words, cwd=ROOT, stdout=subprocess.DEVNULL).returncode:
        raise FusionError(f"{name}: its training failed")
    return run
