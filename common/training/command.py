"""What the `train` and `export` commands do."""

import dataclasses
import importlib.util
import logging
import os
import subprocess
import sys
from pathlib import Path

from common import hardware, runs
from common.cli import entry, options
from common.errors import FusionError
from common.training import onednn
from common.training.settings import OPERATIONAL, Settings

log = logging.getLogger(__name__)


def _installed(*modules: str) -> bool:
    return all(importlib.util.find_spec(module) for module in modules)


def start_keras(backend: str, threads: int = 0) -> None:
    """Imports Keras, having set what it and TensorFlow read only then."""
    if not _installed("keras", "tensorboardX", backend):
        extra = "train" if backend == "tensorflow" else backend
        raise FusionError(f'this needs Keras and {backend}: pip install ".[{extra}]"')
    os.environ["KERAS_BACKEND"] = backend
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if backend == "tensorflow":
        onednn.choose()
    if not threads and hardware.cores() < (os.cpu_count() or 1):  # It would not see a CPU quota.
        threads = hardware.cores()
    if threads:
        os.environ["TF_NUM_INTRAOP_THREADS"] = os.environ["TF_NUM_INTEROP_THREADS"] = str(threads)
    with entry.muted():  # Whatever the log level, TensorFlow announces oneDNN and a lack of CUDA.
        importlib.import_module("keras")
        if backend == "tensorflow":
            importlib.import_module(backend).config.list_physical_devices()


def saved_settings(kind: type[Settings], folder: Path) -> Settings:
    """What a run computes, checked as if it were typed: the folder may be a stranger's."""
    flags = runs.read_record(folder, kind.family)["flags"]
    saved = {name: value for name, value in flags.items() if name not in OPERATIONAL}
    if unknown := saved.keys() - {field.name for field in dataclasses.fields(kind)}:
        raise FusionError(f"{folder / runs.RECORD}: has an unknown flag, {min(unknown)}")
    try:
        return options.parse(kind, options.as_flags(saved))[0]
    except FusionError as error:
        raise FusionError(f"{folder / runs.RECORD}: {error}") from error


def _resolved(settings: Settings) -> Settings:
    """A model that is to be fine-tuned gives the defaults."""
    kind, name = type(settings), f"{settings.family}_{settings.model}"
    if settings.finetune:
        origin = saved_settings(kind, runs.locate(kind.family, settings.finetune))
        defaults = options.as_flags(dataclasses.asdict(origin) | origin.tuning())
        settings = options.parse(kind, defaults + sys.argv[1:])[0]
        if not settings.data:
            raise FusionError("--finetune: needs --data, the folder to learn from")
        name = f"{settings.family}_{settings.model}_tuned"
    return dataclasses.replace(settings, run_dir=settings.run_dir or f"runs/{name}")


def _fitted_to_folder(settings: Settings) -> Settings:
    """Refuses a folder that holds anything but this very run, whose precision then stands."""
    folder = Path(settings.run_dir)
    if not (folder / runs.RECORD).exists():
        return settings
    if not (folder / runs.STATE).exists():
        raise FusionError(f"{folder}: holds a model with no {runs.STATE}; choose another --run_dir")
    saved = dataclasses.asdict(saved_settings(type(settings), folder))
    if settings.precision == "auto":
        settings = dataclasses.replace(settings, precision=saved["precision"])
    for name, value in dataclasses.asdict(settings).items():
        if name not in OPERATIONAL and value != saved[name]:
            (flag,) = options.as_flags({name: saved[name]})
            raise FusionError(f"{folder}: holds a run with {flag}; choose another --run_dir")
    return settings


def is_done(folder: Path) -> bool:
    """Whether a run is trained to its end, and was exported since."""
    record, graph = folder / runs.RECORD, folder / runs.GRAPH
    if not (record.exists() and graph.exists()) or graph.stat().st_mtime < record.stat().st_mtime:
        return False
    facts = runs.read_record(folder)
    return facts["steps"] == sum(facts["phases"].values())


def train(settings: Settings, arguments: list[str]) -> None:
    if arguments:
        raise FusionError(f"{arguments[0]}: is not a flag; a flag file goes in --flagfile")
    settings = _fitted_to_folder(_resolved(settings))
    # Workers all start regardless, because only the chief may be able to see the folder.
    if (
        not settings.dry_run
        and settings.distribute != "workers"
        and is_done(Path(settings.run_dir))
    ):
        return print(settings.run_dir)
    start_keras(settings.backend, settings.threads)
    from common.training import loop, rehearsal

    run = loop.Run(settings)
    if settings.dry_run:
        flags = dataclasses.asdict(dataclasses.replace(run.settings, dry_run=False))
        print("\n".join(options.as_flags(flags)), flush=True)
        return rehearsal.report(run)
    finished = run.train()
    if not run.engine.is_chief:
        return
    if not finished:
        log.info("Paused; the same command without --stop_after goes on.")
    elif not _installed("tensorflow", "tf2onnx"):
        log.info(f"With TensorFlow, run: python -m {settings.family}.export {settings.run_dir}")
    else:
        # A process of its own, because export needs the TensorFlow back end and float32.
        command = [sys.executable, "-m", f"{settings.family}.export", settings.run_dir]
        if subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode:
            raise FusionError(f"{settings.run_dir}: is trained, but its export failed")
    print(settings.run_dir)


def export(kind: type[Settings], arguments: list[str]) -> None:
    if len(arguments) != 1:
        raise FusionError("name one run folder")
    folder = Path(arguments[0])
    settings = saved_settings(kind, folder)
    start_keras("tensorflow")
    from common.training import graphs, loop

    generator = settings.recipe().generator(settings)
    loop.load_weights(generator, folder)
    graphs.export(generator, folder)
    print(folder / runs.GRAPH)
