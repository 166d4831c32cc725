"""Finding input files, and writing output files safely."""

import contextlib
import os
import re
import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from common.errors import FusionError


def natural_order(path: Path) -> list[str | int]:
    """A sort key that puts 2 before 10."""
    parts = re.split(r"(\d+)", path.name.casefold())
    return [*(int(part) if index % 2 else part for index, part in enumerate(parts)), "", path.name]


def visible_entries(folder: Path) -> list[Path]:
    """What a folder holds, less hidden entries, in natural order."""
    return sorted((p for p in folder.iterdir() if not p.name.startswith(".")), key=natural_order)


def listing(folder: Path, suffixes: Collection[str]) -> list[Path]:
    return [p for p in visible_entries(folder) if p.suffix.lower() in suffixes and p.is_file()]


def by_stem(paths: Iterable[Path]) -> dict[str, Path]:
    """Files by their names less the suffix, which is how folders are paired."""
    found: dict[str, Path] = {}
    for path in paths:
        if found.setdefault(path.stem, path) != path:
            raise FusionError(f"{path}: has the same name as {found[path.stem].name}; keep one")
    return found


def check_input(path: Path) -> None:
    if not path.is_file():
        raise FusionError(f"{path}: {'is not a file' if path.exists() else 'no such file'}")


def check_not_input(path: Path, inputs: Iterable[Path]) -> None:
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise FusionError(f"{path}: is one of the inputs; choose another output")


def check_output(path: Path, inputs: Iterable[Path], overwrite: bool) -> None:
    """Refuses an output that would destroy something."""
    check_not_input(path, inputs)
    if path.is_dir():
        raise FusionError(f"{path}: is a folder; name a file to write")
    if path.exists() and not overwrite:
        raise FusionError(f"{path}: exists; pass --overwrite to replace it")


def check_outputs(paths: Sequence[Path], inputs: Sequence[Path], overwrite: bool) -> None:
    taken = set()
    for path in paths:
        check_output(path, inputs, overwrite)
        if path.resolve() in taken:
            raise FusionError(f"{path}: is named for two outputs")
        taken.add(path.resolve())


@contextlib.contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a hidden sibling to write, which takes the name only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}{''.join(path.suffixes[-2:])}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise FusionError(f"{path}: cannot be written: {error.strerror or error}") from error
    finally:
        draft.unlink(missing_ok=True)


def sweep(folder: Path) -> None:
    """Removes the drafts that a killed process left."""
    for draft in folder.glob(f".{'[0-9a-f]' * 8}.*"):
        draft.unlink()


def check_room(path: Path, size: int = 0) -> None:
    """Raises the system's own error unless the file could grow by more than `size` bytes."""
    with path.open("ab") as file:
        end = file.tell()
        file.write(bytes(size + 65536))
        file.truncate(end)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")
