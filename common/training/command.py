"""What the `train` and `export` commands do."""

import dataclasses
import logging
import subprocess
import sys
from pathlib import Path

from common.cli import options
from common.errors import FusionError
from common.models import run_folder
from common.training.backend import is_installed, start_keras
from common.training.resume import fitted_to_folder, is_done, saved_settings, with_run_dir
from common.training.settings import Settings

log = logging.getLogger(__name__)


def train(settings: Settings, arguments: list[str]) -> None:
    if arguments:
        raise FusionError(f"{arguments[0]}: is not a flag; a flag file goes in --flagfile")
    settings = fitted_to_folder(with_run_dir(settings))
    # Workers all start regardless, because only the chief may be able to see the folder.
    if (
        not settings.dry_run
        and settings.distribute != "workers"
        and is_done(Path(settings.run_dir))
    ):
        return print(settings.run_dir)
    start_keras(settings.backend, settings.threads)
    from common.training import dry_run, loop

    run = loop.Run(settings)
    if settings.dry_run:
        flags = dataclasses.asdict(dataclasses.replace(run.settings, dry_run=False))
        print("\n".join(options.as_flags(flags)), flush=True)
        return print("\n".join(dry_run.summary(run)))
    finished = run.train()
    if not run.engine.is_chief:
        return
    if not finished:
        log.info("Paused; the same command without --stop_after goes on.")
    elif not is_installed("tensorflow", "tf2onnx"):
        log.info("With TensorFlow, run: python -m %s.export %s", settings.family, settings.run_dir)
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
    from common.training import loop, onnx_export

    generator = settings.recipe().generator(settings)
    loop.load_weights(generator, folder)
    onnx_export.export(generator, folder)
    print(folder / run_folder.GRAPH)
