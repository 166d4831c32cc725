"""Finds the stacks of a batch among folders, videos and multi-page files."""

import functools
import logging
import os
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from common.errors import FusionError
from common.io import files, folders, formats, images
from common.io.frames import FrameSource

log = logging.getLogger(__name__)


def _is_stack(path: Path) -> bool:
    """Whatever is meant as one counts, so that if it is of no use it fails as a job of its own."""
    if not path.is_file() or formats.is_video(path) or formats.suffix(path) in formats.UNREAD:
        return True
    try:
        is_paged = formats.suffix(path) in formats.TIFF and len(FrameSource([path])) > 1
        return is_paged and not images.is_ours(path)  # A fused hyperstack has pages too.
    except FusionError:
        return True


def _holds_only_ours(folder: Path) -> bool:
    pictures = (x for x in folder.rglob("*") if folders.is_still(x) and not x.name.startswith("."))
    first = next(pictures, None)
    return first is not None and images.is_ours(first) and all(map(images.is_ours, pictures))


def _named(stacks: Sequence[Path]) -> dict[str, Path]:
    """A file's suffix, and then the parent folder's name, are added only to tell stacks apart."""
    choices = [
        (x.name if x.is_dir() else x.stem, x.name, f"{x.parent.name}_{x.name}")
        for x in (Path(os.path.abspath(path)) for path in stacks)  # noqa: PTH100 - keeps links' names
    ]
    counts = [Counter(names) for names in zip(*choices, strict=True)]
    named = {}
    for path, names in zip(stacks, choices, strict=True):
        name = next((x for x, count in zip(names, counts, strict=True) if count[x] == 1), None)
        if name is None or name in named:
            raise FusionError(f"{path}: has the same name as another stack; rename one")
        named[name] = path
    return named


def find_stacks(inputs: Sequence[Path], outputs: Collection[Path]) -> dict[str, Path]:
    """The stacks by name: the inputs themselves, or what is in the one folder that is given."""
    is_stack = functools.cache(_is_stack)  # It parses a TIFF, so once for each is enough.
    ours = {path.resolve() for path in outputs}

    def usable(entries: Sequence[Path]) -> list[Path]:
        return [path for path in entries if path.resolve() not in ours]

    entries = inputs if len(inputs) == 1 else usable(inputs)
    if len(inputs) == 1 and inputs[0].is_dir():
        inside = usable(folders.entries(inputs[0]))
        # A dead link with a picture's name is a lost frame, and does not make this a batch.
        if any(is_stack(x) and (x.exists() or not folders.is_still(x)) for x in inside):
            entries = inside
    stacks = [path for path in entries if is_stack(path)]
    earlier = [path for path in stacks if path.is_dir() and _holds_only_ours(path)]
    if earlier == stacks:  # Results that are themselves being stacked.
        earlier = []
    for path in entries if stacks else ():
        if path in earlier:
            log.info("%s: left out, as earlier results.", path)
        elif path not in stacks and (folders.is_still(path) or path in inputs):
            log.warning("%s: left out, as it is not a stack.", path)
    return _named([path for path in stacks if path not in earlier])


def split_stacks(inputs: Sequence[Path], outputs: Collection[Path]) -> dict[str, list[Path]]:
    """The stacks on a card, each named for its first and last shots."""
    from msgan import splitting

    ours, found = {path.resolve() for path in outputs}, []
    for path in inputs:
        if not path.is_dir():
            files.check_input(path)
            found.append(path)
            continue
        found += folders.without_earlier_results(folders.stills(path, prefer_raw=True))
        for inside in folders.entries(path):
            if formats.is_video(inside):
                found.append(inside)
            elif inside.is_dir() and inside.resolve() not in ours:
                log.warning("%s: left out, as --split does not look into subfolders.", inside)
    whole = [path for path in found if path.is_file() and _is_stack(path)]
    stacks = {name: [path] for name, path in _named(whole).items()}
    for shots in splitting.split([path for path in found if path not in whole]):
        name = f"{shots[0].stem}-{shots[-1].stem}"
        while name in stacks:  # Two folders of a card can have the same file names.
            name = f"{shots[0].absolute().parent.name}_{name}"
        stacks[name] = shots
    if not stacks:
        raise FusionError(f"{inputs[0]}: holds no two shots in a row of one scene")
    return stacks
