"""Finds a stack's frames among files, folders, TIFF pages and videos."""

import contextlib
import functools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from common.cli import options
from common.errors import FusionError
from common.io import files, images, raw, video
from msgan.stacking import Frame

STILLS = images.SUFFIXES | raw.SUFFIXES
_RESULT_NAME = re.compile(r"(.*[\W_])?(fused|stacked|result|output|merged|depth(.?map)?)", re.I)


def _is_raw(path: Path) -> bool:
    return path.suffix.lower() in raw.SUFFIXES


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in video.SUFFIXES


def _is_result(path: Path) -> bool:
    return bool(_RESULT_NAME.fullmatch(path.stem)) or (
        not _is_raw(path) and images.header(path).is_result
    )


def _one_of_each_shot(paths: list[Path]) -> list[Path]:
    raws, others = ({path.stem for path in paths if _is_raw(path) == x} for x in (True, False))
    if not (twins := raws & others):
        return paths
    use_raw = raw.available()
    kind = "the RAW files" if use_raw else "the JPEG files, as rawpy is not installed"
    options.note(f"{paths[0].parent}: {len(twins)} shots are both RAW and JPEG; using {kind}.")
    return [path for path in paths if path.stem not in twins or _is_raw(path) == use_raw]


def in_folder(folder: Path) -> list[Path]:
    """The frames, in natural order: no sidecars, hidden files, twins or earlier results."""
    paths = _one_of_each_shot(files.listing(folder, STILLS))
    results = [path for path in paths if _is_result(path)]
    if results == paths:
        return paths  # Results that are themselves being stacked.
    for path in results:
        options.note(f"{path}: left out, as an earlier result.")
    return [path for path in paths if path not in results]


def is_stack(path: Path) -> bool:
    """Whether an entry of a batch's folder holds a stack."""
    if path.is_dir():
        return bool(files.listing(path, STILLS))
    try:
        return _is_video(path) or len(images.pages(path)) > 1
    except FusionError:
        return True  # So that it fails as a job of its own.


class Frames:
    """The frames of some files, in order. Each pass over them reads them afresh."""

    def __init__(self, paths: Sequence[Path]) -> None:
        for path in paths:
            files.check_input(path)
        self.paths = list(paths)
        self.videos = {path: video.Video(path) for path in paths if _is_video(path)}
        raws = [path for path in paths if _is_raw(path)]
        self.balance = raw.white_balance(raws[len(raws) // 2]) if raws else []
        self.pages = {path: images.pages(path) for path in paths if path not in self.videos}
        self.owners = [path for path in paths for _ in range(self._count(path))]

    def _count(self, path: Path) -> int:
        return self.videos[path].count if path in self.videos else len(self.pages[path])

    def __len__(self) -> int:
        return len(self.owners)

    def __iter__(self) -> Iterator[Frame]:
        for path in self.paths:
            if path in self.videos:
                for index, image in enumerate(self.videos[path].frames()):
                    yield Frame(f"{path}, frame {index}", functools.partial(np.asarray, image))
            elif _is_raw(path):
                yield Frame(str(path), functools.partial(raw.develop, path, self.balance))
            else:
                pages = self.pages[path]
                for page in pages:
                    name = f"{path}, page {page}" if len(pages) > 1 else str(path)
                    yield Frame(name, functools.partial(images.read, path, page))

    def index(self, reference: str) -> int:
        """The position of a frame that is given by name or by number; by default, the middle."""
        if not reference:
            return len(self) // 2
        for index, path in enumerate(self.owners):
            if reference == path.name or Path(reference).resolve() == path.resolve():
                return index
        if reference.isdecimal() and int(reference) < len(self):
            return int(reference)
        raise FusionError(f"--reference={reference}: is not a frame, or a number below {len(self)}")

    def tags(self, index: int) -> images.Tags:
        path = self.owners[index]
        if _is_raw(path):
            # Most RAW files are TIFF inside. Their profile does not describe what we develop.
            with contextlib.suppress(FusionError):
                return {k: v for k, v in images.header(path).tags.items() if k != "ICCProfile"}
        return {} if _is_raw(path) or _is_video(path) else images.header(path).tags
