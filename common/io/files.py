"""Checking paths, and writing files so that nothing is ever lost or left half written."""

import contextlib
import os
import stat
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from common.errors import FusionError

_DRAFT_PREFIX = ".image-fusion-draft-"
_open_drafts: set[Path] = set()


def expanded(path: str | Path) -> Path:
    """With a leading ~ as the home folder. A shell does not expand one after `--flag=`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 - pathlib raises on a name such as ~x.png


def checksum(path: Path) -> str:
    """Enough to tell that a file's content has changed, at the speed of reading it."""
    total = 0
    with path.open("rb") as file:
        while block := file.read(2**18):
            total = zlib.crc32(block, total)
        return f"{file.tell()}-{total:08x}"


def text_checksum(text: str) -> str:
    return f"{len(text)}-{zlib.crc32(text.encode()):08x}"


def version(path: Path) -> tuple[int, ...]:
    """A key for caching what was learnt of a file, which changes when the file does."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@contextlib.contextmanager
def utf8_name(path: Path) -> Iterator[str]:
    """A name for the file that libraries which take only UTF-8 can open: a link, if need be."""
    name = str(path.absolute())
    if name.encode(errors="replace").decode() == name:
        yield name
        return
    import tempfile  # Imported late: it is seldom needed, and brings much with it.

    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder, "file" + path.suffix.encode(errors="replace").decode())
        link.symlink_to(name)
        yield str(link)


def check_input(path: Path) -> None:
    if path.is_symlink() and not path.exists():
        raise FusionError(f"{path}: is a link to {path.readlink()}, which does not exist")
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


def _copy_permissions(old: os.stat_result, path: Path) -> None:
    mode = stat.S_IMODE(old.st_mode)
    if hasattr(os, "chown"):
        with contextlib.suppress(OSError):  # Only root may give a file away.
            os.chown(path, old.st_uid, -1)
        with contextlib.suppress(OSError):
            os.chown(path, -1, old.st_gid)
    if path.stat().st_gid != old.st_gid:  # Another group must not gain the old one's rights.
        mode &= ~stat.S_IRWXG
    with contextlib.suppress(OSError):  # A camera's card has no permissions to set.
        path.chmod(mode)


@contextlib.contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a hidden sibling to write, which takes the name only once it is whole.

    A file that is replaced hands on its permissions, and until then the draft is private.
    """
    new_folders = [folder for folder in path.parents if not folder.exists()]
    draft = path.with_name(f"{_DRAFT_PREFIX}{os.urandom(4).hex()}{''.join(path.suffixes[-2:])}")
    _open_drafts.add(draft)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        old = path.stat() if path.exists() else None
        draft.touch(0o600 if old else 0o666)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if old:
            _copy_permissions(old, draft)
        draft.replace(path)
    except BaseException as error:
        with contextlib.suppress(OSError):
            draft.unlink(missing_ok=True)
            for folder in new_folders:
                folder.rmdir()
        if isinstance(error, OSError):
            raise FusionError(f"{path}: cannot be written: {error.strerror or error}") from error
        raise
    finally:
        _open_drafts.discard(draft)


def discard_open_drafts() -> None:
    """For a process that is about to end while its threads are still writing."""
    for draft in list(_open_drafts):
        draft.unlink(missing_ok=True)


def sweep(folder: Path) -> None:
    """Removes the drafts that a killed process left."""
    for draft in folder.glob(f"{_DRAFT_PREFIX}*"):
        draft.unlink()


def check_room(path: Path, size: int = 0) -> None:
    """Raises the system's own error unless the file could grow by more than `size` bytes."""
    with path.open("ab") as file:
        end = file.tell()
        file.write(bytes(size + 65536))
        file.truncate(end)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")
