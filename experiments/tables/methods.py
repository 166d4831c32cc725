"""Finds a row of the tables by its name: how it fuses, and what its cached images depend on."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import mjgan
import msgan
from common.errors import FusionError
from common.models import run_folder, runtime
from experiments import packed_weights
from experiments.baselines import adapters, registry
from experiments.baselines.adapters import AVERAGES, Fuse
from experiments.tables import records
from experiments.tables.cache_keys import digest, of_code


@dataclass(frozen=True)
class Method:
    name: str
    source: str
    digest: str  # Of its code and weights.
    load: Callable[[], Fuse]  # May take long, so it waits until there is something to fuse.
    trained_on: str = ""
    parameters: int = 0
    training_sets: tuple[str, ...] = ()  # With those of any model that it was tuned from.
    schedule: str = ""
    record: Path | None = None  # Where a run that kept no weights has its scores.


def ours(family: str, model: str | Path) -> Fuse:
    if family == "mjgan":
        return lambda a, b: mjgan.fuse_pair(a, b, model)
    return lambda a, b: msgan.fuse_stack([a, b], model, align=False)


def _training_sets(folder: Path, tuned_ones: tuple[Path, ...] = ()) -> tuple[str, ...]:
    if folder in tuned_ones or not (folder / run_folder.RECORD).exists():
        return ()
    record = run_folder.read_record(folder)
    sets, origin = tuple(record["flags"]["data"]), record["flags"].get("finetune")
    if origin:
        sets += _training_sets(run_folder.locate(record["family"], origin), (*tuned_ones, folder))
    return sets


def _schedule(record: dict[str, Any]) -> str:
    flags = record["flags"]
    steps = f"{record['steps'] - record['phases'].get('head start', 0):,} steps"
    batch = f"{flags['batch_size']} x {flags['patch_size']} px"
    return f"{steps} of {batch}, {flags['schedule']} {flags['learning_rate']:g}"


def _trained(family: str, name: str, folder: Path, cache: Path) -> Method:
    is_baseline, is_packed = name in registry.LEARNED, folder.parent == packed_weights.FOLDER
    if not is_packed and not is_baseline:
        runtime.load(family, folder)  # Says what is wrong with a folder that is no model.
    record = run_folder.read_record(folder)
    flags, modules = record["flags"], [adapters.__name__ if is_baseline else family]
    if is_packed:  # Its graph is yet to be built and exported.
        modules += [
            packed_weights.KINDS[record["family"]].recipes[flags["model"]],
            packed_weights.__name__,
        ]
    weights = folder / (packed_weights.ARRAYS if is_packed else run_folder.GRAPH)
    key = digest(of_code(*modules), folder / run_folder.RECORD, weights)

    def load() -> Fuse:
        ready = packed_weights.exported(folder, cache / "graphs" / key) if is_packed else folder
        if is_baseline:
            return adapters.adapted(family, adapters.learned(family, ready))
        return ours(family, ready)

    return _described(name, "our re-implementation" if is_baseline else "ours", key, load, folder)


def _described(name: str, source: str, key: str, load: Callable[[], Fuse], folder: Path) -> Method:
    record = run_folder.read_record(folder)
    flags, sets = record["flags"], _training_sets(folder)
    seen = " ".join(flags["data"]) + (
        f", after {flags['finetune']}" if flags.get("finetune") else ""
    )
    return Method(name, source, key, load, seen, record["parameters"], sets, _schedule(record))


def _recorded(name: str, folder: Path) -> Method:
    def load() -> Fuse:
        raise FusionError(f"{name}: keeps no weights to fuse with; --retrain makes them")

    return replace(_described(name, "ours, as recorded", "", load, folder), record=folder)


def find(family: str, name: str, cache: Path, folder: Path | None = None, seed: int = 0) -> Method:
    """A row by its name, or a run folder. `folder` replaces a trained row's weights or record."""
    if not folder and registry.is_recorded(name, seed):
        return _recorded(name, records.FOLDER / registry.run_name(name, seed))
    if name in AVERAGES:
        key = digest(name, of_code(adapters.__name__))
        return Method(name, "ours", key, lambda: AVERAGES[name])
    if name in registry.CLASSICAL:
        module = registry.CLASSICAL[name].module
        return Method(
            name,
            "our re-implementation",
            digest(name, of_code(module, adapters.__name__)),
            lambda: adapters.adapted(family, importlib.import_module(module).fuse),
        )
    shipped = (
        packed_weights.FOLDER / registry.WEIGHTS[name]
        if name in registry.WEIGHTS
        else run_folder.locate(family, name)
    )
    return _trained(family, name, folder or shipped, cache)
