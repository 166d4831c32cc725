"""Which files in a folder are frames, in what order, and which belong together."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from common.errors import FusionError
from common.io import formats, images, raw

log = logging.getLogger(__name__)

_RESULT_NAME = re.compile(r"(.*[\W_])?(fused|stacked|result|output|merged|depth(.?map)?)", re.I)
_ALIGNED_NAME = re.compile(r"\d{3}_(.+)\.tif")  # Release 0.2.0 did not tag its aligned frames.


def natural_order(path: Path) -> list[str | int]:
    """A sort key that puts 2 before 10."""
    parts = re.split(r"(\d+)", path.name.casefold())
    return [*(int(part) if index % 2 else part for index, part in enumerate(parts)), "", path.name]


def entries(folder: Path) -> list[Path]:
    """What a folder holds, less hidden entries, in natural order."""
    return sorted((p for p in folder.iterdir() if not p.name.startswith(".")), key=natural_order)


def is_still(path: Path) -> bool:
    """By its name. A dead link counts, so that it is refused and not missed."""
    return formats.suffix(path) in formats.STILLS and not path.is_dir()


def _one_of_each_shot(paths: list[Path], prefer_raw: bool) -> list[Path]:
    """Cameras and phones save a shot as JPEG too, beside its RAW or HEIC file."""
    use_raw = prefer_raw and raw.available()

    def rank(path: Path) -> int:
        if formats.suffix(path) in formats.RAW:
            return -1 if use_raw else 2
        return formats.suffix(path) in formats.HEIF

    ranks = defaultdict(set)
    for path in paths:
        ranks[path.stem].add(rank(path))
    twins = [stem for stem, found in ranks.items() if len(found) > 1 and found & {-1, 2}]
    if twins and prefer_raw:
        kind = "the RAW files" if use_raw else "the JPEG files, as rawpy is not installed"
        log.info("%s: %d shots are both RAW and JPEG; using %s.", paths[0].parent, len(twins), kind)
    return [path for path in paths if rank(path) == min(ranks[path.stem])]


def stills(folder: Path, prefer_raw: bool = False, or_else: Collection[str] = ()) -> list[Path]:
    """The folder's pictures, each shot once. Those in a format that we do not read are named.

    In a folder with no picture, files with a suffix in `or_else` stand for pictures.
    """
    found = entries(folder)
    paths = [path for path in found if is_still(path)]
    paths = paths or [path for path in found if formats.suffix(path) in or_else]
    for path in found:
        try:
            formats.check_readable(path)
        except FusionError as error:
            if not paths:
                raise
            log.warning("%s", error)
    return _one_of_each_shot(paths, prefer_raw)


def _steps_from_camera(path: Path, stems: Collection[str]) -> int:
    """0 for a frame as it was shot, 1 for an aligned frame and 2 for a result."""
    maker = "" if formats.suffix(path) in formats.RAW else images.software(path)
    if maker == images.RESULT or _RESULT_NAME.fullmatch(path.stem):
        return 2
    named = _ALIGNED_NAME.fullmatch(path.name)
    return int(maker == images.ALIGNED or bool(named and named[1] in stems))


def without_earlier_results(paths: Sequence[Path]) -> list[Path]:
    """Aligned frames, or results, are kept only if there is nothing nearer the camera to use."""
    stems = {path.stem for path in paths}
    steps = {path: _steps_from_camera(path, stems) for path in paths}
    nearest = min(steps.values(), default=0)
    for path in paths:
        if steps[path] > nearest:
            log.info("%s: left out, as an earlier result.", path)
    return [path for path in paths if steps[path] == nearest]


def by_name(pictures: Sequence[Path]) -> dict[str, Path]:
    """One folder's pictures, by their names less the suffix."""
    groups = defaultdict(list)
    for path in pictures:
        groups[path.stem].append(path)
    found = {}
    for name, paths in groups.items():
        found[name], *others = without_earlier_results(paths) if len(paths) > 1 else paths
        if others:
            raise FusionError(f"{others[0]}: has the same name as {found[name].name}; keep one")
    return found


def pair_folders(
    folders: Sequence[Path], required: Collection[Path] = (), names: Sequence[str] = ()
) -> dict[str, list[Path]]:
    """The pictures that have one name, less the suffix, in all the folders; or just `names`.

    A picture in a `required` folder must have all its partners. Other leftovers are logged,
    unless the folders share no name at all.
    """
    found = [by_name(stills(folder)) for folder in folders]
    wanted = names or [
        x for f, own in zip(folders, found, strict=True) if f in required for x in own
    ]
    for folder, own in zip(folders, found, strict=True):
        if lacking := [name for name in dict.fromkeys(wanted) if name not in own]:
            more = f", and lacks {len(lacking)} in all" if len(lacking) > 1 else ""
            alone = next(
                (f"{x[lacking[0]]}: has no partner; " for x in found if lacking[0] in x), ""
            )
            raise FusionError(f"{alone}{folder}: has no image named {lacking[0]}{more}")
    shared = names or [name for name in found[0] if all(name in own for own in found)]
    paired = {name: [own[name] for own in found] for name in shared}
    for own in found if paired and not names else ():
        for name, path in own.items():
            if name not in paired:
                log.warning("%s: has no partner", path)
    return paired
