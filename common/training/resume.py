"""A run's settings, from its flags and from the folder that it resumes or is tuned from."""

import dataclasses
from pathlib import Path

from common.cli import options
from common.errors import FusionError
from common.models import run_folder
from common.training.settings import OPERATIONAL, Settings


def saved_settings(kind: type[Settings], folder: Path) -> Settings:
    """What a run computes, checked as if it were typed: the folder may be a stranger's."""
    flags = run_folder.read_record(folder, kind.family)["flags"]
    saved = {name: value for name, value in flags.items() if name not in OPERATIONAL}
    if unknown := saved.keys() - {field.name for field in dataclasses.fields(kind)}:
        raise FusionError(f"{folder / run_folder.RECORD}: has an unknown flag, {min(unknown)}")
    try:
        return options.parse(kind, options.as_flags(saved))[0]
    except FusionError as error:
        raise FusionError(f"{folder / run_folder.RECORD}: {error}") from error


def tuning_defaults(settings: Settings) -> list[str]:
    """The flags that a model which is to be fine-tuned hands on. Typed ones override them."""
    if not settings.finetune:
        return []
    origin = saved_settings(type(settings), run_folder.locate(settings.family, settings.finetune))
    return options.as_flags(dataclasses.asdict(origin) | origin.tuning())


def with_run_dir(settings: Settings) -> Settings:
    if settings.finetune and not settings.data:
        raise FusionError("--finetune: needs --data, the folder to learn from")
    name = f"{settings.family}_{settings.model}{'_tuned' * bool(settings.finetune)}"
    return dataclasses.replace(settings, run_dir=settings.run_dir or f"runs/{name}")


def fitted_to_folder(settings: Settings) -> Settings:
    """Refuses a folder that holds anything but this very run, whose precision then stands."""
    folder = Path(settings.run_dir)
    if not (folder / run_folder.RECORD).exists():
        return settings
    if not (folder / run_folder.STATE).exists():
        raise FusionError(
            f"{folder}: holds a model with no {run_folder.STATE}; choose another --run_dir"
        )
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
    record, graph = folder / run_folder.RECORD, folder / run_folder.GRAPH
    if not (record.exists() and graph.exists()) or graph.stat().st_mtime < record.stat().st_mtime:
        return False
    facts = run_folder.read_record(folder)
    return facts["steps"] == sum(facts["phases"].values())
