"""The one training loop, for every model and both back ends."""

import contextlib
import dataclasses
import time
from collections.abc import Iterator
from pathlib import Path

import keras
import numpy as np

from common import parallel
from common.errors import FusionError
from common.io import files
from common.models import run_folder
from common.training import checkpoint, engine, game, logs
from common.training.optimizers import Optimizers
from common.training.settings import Settings
from common.training.task import Phase


def load_weights(generator: keras.Model, folder: Path) -> None:
    """Reads arrays into a network that our own code built, so the folder cannot run any."""
    path = folder / run_folder.WEIGHTS
    if not path.exists():
        raise FusionError(f"{folder}: has no weights until its first validation")
    try:
        generator.load_weights(path)
    except (ValueError, KeyError, OSError) as error:
        raise FusionError(f"{path}: is damaged, or does not fit these flags' network") from error


class Run:
    """A model with its data and optimizers, on its devices. Only the chief touches the folder."""

    def __init__(self, settings: Settings) -> None:
        self.engine = engine.start(settings)
        if settings.precision == "auto":
            settings = dataclasses.replace(settings, precision=self.engine.best_precision)
        self.settings, self.folder = settings, Path(settings.run_dir)
        keras.utils.set_random_seed(settings.seed)
        keras.config.set_dtype_policy(settings.precision)
        with self.engine.scope():
            self.task = settings.recipe().task(settings)
            self.optimizers = Optimizers(self.task, settings)
        self.engine.adapt(self.optimizers.networks)
        self.progress = checkpoint.Progress()
        if self.engine.is_chief and (self.folder / run_folder.RECORD).exists():
            self.progress = checkpoint.restore(self.folder, self.optimizers.variables)
        elif self.engine.is_chief and settings.finetune:
            load_weights(self.task.generator, run_folder.locate(settings.family, settings.finetune))
        self.progress.step = self.engine.follow_chief(self.optimizers.variables, self.progress.step)
        self.began = time.monotonic() - self.progress.seconds
        self.cpu_began = time.process_time() - self.progress.cpu_seconds

    def remaining(self, stop: int) -> Iterator[tuple[Phase, range]]:
        end = 0
        for phase in self.task.phases:
            start, end = end, end + phase.steps
            if steps := range(max(start, self.progress.step), min(end, stop)):
                yield phase, steps

    def run_steps(self, phase: Phase, steps: range) -> Iterator[dict[str, float]]:
        """Takes the steps, and yields each one's losses."""
        step = self.engine.stepper(phase, self.optimizers)
        # Closed even on an error: threads that still cut batches would abort Python's exit.
        with contextlib.closing(self.engine.batches(self.task, steps)) as batches:
            for index in steps:
                asked = time.monotonic()
                batch = next(batches)
                self.progress.input_seconds += time.monotonic() - asked
                rate = self.settings.rate(index, self.task.steps_per_epoch)
                yield game.with_share(step(batch, rate))

    def train(self) -> bool:
        """Trains to the end, or to `stop_after`. Returns whether the run is finished."""
        settings, progress, total = self.settings, self.progress, self.task.steps
        stop = min(settings.stop_after or total, total)
        if self.engine.is_chief:
            files.sweep(self.folder)
        # The first weights compete too, so fine-tuning never ends worse than it began.
        self.save(validate=bool(settings.finetune) and not progress.history)
        quiet = not self.engine.is_chief
        with parallel.progress(
            None, "step", total=total, initial=progress.step, mininterval=2, disable=quiet
        ) as bar:
            for phase, steps in self.remaining(stop):
                bar.set_description(phase.name)
                for terms in self.run_steps(phase, steps):
                    progress.step += 1
                    if not np.isfinite(list(terms.values())).all():
                        raise checkpoint.diverged(self.folder, progress.step)
                    progress.recent.append(terms)
                    bar.update()
                    due = progress.step % settings.validate_every == 0 or progress.step == total
                    pausing = progress.step == stop
                    if due or pausing or progress.step % settings.checkpoint_every == 0:
                        self.save(validate=due)
                    if due and progress.history:
                        bar.set_postfix(progress.history[-1]["validation"], refresh=False)
        return progress.step == total

    def validate(self) -> None:
        """Scores the generator, and keeps its weights if `--keep` prefers them."""
        progress, result = self.progress, self.task.validate()
        merit = float(np.nan_to_num(result.merit, nan=-1e9))
        names = dict.fromkeys(name for terms in progress.recent for name in terms)
        losses = {n: float(np.mean([t[n] for t in progress.recent if n in t])) for n in names}
        progress.history.append(
            {"step": progress.step, "merit": merit, "losses": losses, "validation": result.scores}
        )
        progress.recent.clear()
        if progress.kept(self.settings.keep) is progress.history[-1]:
            with files.atomic(self.folder / run_folder.WEIGHTS) as draft:
                self.task.generator.save_weights(draft)
        logs.show(self.folder, progress.history, result.picture)

    def save(self, validate: bool) -> None:
        if not self.engine.is_chief:
            return
        self.engine.sync_variables()
        if validate:
            self.validate()
        self.progress.seconds = time.monotonic() - self.began
        self.progress.cpu_seconds = time.process_time() - self.cpu_began
        checkpoint.save(self.folder, self.optimizers.variables, self.progress)
        logs.record(self.settings, self.task, self.progress, self.engine.accelerators)
