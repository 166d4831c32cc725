"""Which files belong together: in two folders, or on a camera's card."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from common.io import folders, formats, images, jpeg
from mjgan.thermal import geometry, grids, reading

log = logging.getLogger(__name__)

Pairs = dict[str, list[Path]]  # By the result's name: the thermal file, and then any photograph.
# A drone names its cameras' files alike, but for one letter and up to a second in the time. A
# mission may add a waypoint's name.
_DRONE_NAME = re.compile(
    r"(?P<start>.*?)(?:(?P<time>\d{14})_)?(?P<number>\d+)_(?P<camera>[TVWZ])(?P<end>_.*)?", re.I
)
_VISIBLE_CAMERAS = "VWZ"  # The only one, the wide one, the zoom: the first that is there is used.


def _from_drone(paths: Sequence[Path], cameras: str) -> list[tuple[re.Match[str], Path]]:
    found = ((_DRONE_NAME.fullmatch(path.stem), path) for path in paths)
    return [(name, path) for name, path in found if name and name["camera"].upper() in cameras]


def _shot_name(path: Path) -> str:
    """A drone's file name, less the camera's letter."""
    name = _DRONE_NAME.fullmatch(path.stem)
    return path.stem[: name.end("number")] + (name["end"] or "") if name else path.stem


def _drone_pairs(ir: Sequence[Path], visible: Sequence[Path]) -> Pairs:
    photographs = defaultdict(list)
    for name, path in _from_drone(visible, _VISIBLE_CAMERAS):
        shot = name["camera"].upper(), name["time"], path
        photographs[name["start"].upper(), name["number"]].append(shot)
    paired = {}
    for name, path in _from_drone(ir, "T"):
        shots = [
            (camera, shot)
            for camera, time, shot in photographs.get((name["start"].upper(), name["number"]), ())
            if geometry.is_same_moment(time, name["time"], "%Y%m%d%H%M%S")
        ]
        if shots:
            key = _shot_name(path)
            paired[path.name if key in paired else key] = [path, min(shots)[1]]
    return paired


def _unlabelled(*folders_names: Sequence[str]) -> list[dict[Any, str]]:
    """Each folder's names, by what is left without the words that only label that folder."""
    split = [[re.findall(r"[^\W\d_]+|\d+", x.casefold()) for x in own] for own in folders_names]
    counts = [Counter(x for name in own for x in set(name) if x.isalpha()) for own in split]
    usual = [
        {x for x, n in c.items() if n > len(own) / 2} for c, own in zip(counts, split, strict=True)
    ]
    found = []
    for names, own, words in zip(folders_names, split, usual, strict=True):
        labels = words - set.intersection(*usual)
        keys = [tuple(x.lstrip("0") for x in name if x not in labels) for name in own]
        repeats = Counter(keys)
        found.append(
            {k: name for k, name in zip(keys, names, strict=True) if k and repeats[k] == 1}
        )
    return found


def _named_pairs(ir: Sequence[Path], visible: Sequence[Path], by_label: bool) -> Pairs:
    first, second = folders.by_name(ir), folders.by_name(visible)
    names = {name: name for name in first if name in second}
    if not names and by_label:
        own, other = _unlabelled(list(first), list(second))
        names = {name: other[key] for key, name in own.items() if key in other}
    return {name: [first[name], second[partner]] for name, partner in names.items()}


def _left_over(paths: Sequence[Path], paired: Pairs) -> list[Path]:
    """A drone's second photograph of a shot is not missed."""
    used = {(path.parent, _shot_name(path)) for pair in paired.values() for path in pair}
    return [path for path in dict.fromkeys(paths) if (path.parent, _shot_name(path)) not in used]


def pair_files(ir: Path, visible: Path, in_order: bool = False) -> Pairs:
    """Two folders' pictures that belong together, by name. Those that are left over are logged.

    `in_order` says that as many files with other names will be paired by their order anyway.
    """
    is_one = ir.samefile(visible)
    thermal = folders.stills(ir, or_else=grids.SUFFIXES)
    photographs = thermal if is_one else folders.stills(visible)
    paired = _drone_pairs(thermal, photographs)
    if not paired and not is_one:
        paired = _named_pairs(
            thermal, photographs, not in_order or len(thermal) != len(photographs)
        )
    for path in _left_over([*thermal, *photographs], paired) if paired else ():
        log.warning("%s: has no partner", path)
    return paired


def _walk(folder: Path, output: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder of a card, with its pictures and grids. Links to folders are not followed."""
    found = folders.entries(folder)
    tables = [x for x in found if formats.suffix(x) == ".csv" and not x.is_dir()]
    pictures = folders.stills(folder) if any(map(folders.is_still, found)) else []
    yield folder, [*pictures, *tables]
    for path in found:
        if path.is_dir() and not path.is_symlink():
            if path.resolve() != output.resolve():
                yield from _walk(path, output)
        elif formats.suffix(path) in formats.UNREAD:
            if not pictures:  # Otherwise it has been named.
                log.warning("%s: left out, as %s.", path, formats.UNREAD[formats.suffix(path)][0])
        elif path.is_dir() or formats.is_video(path) or not (path.exists() or path in pictures):
            log.warning("%s: left out, as a batch takes only pictures.", path)


def _is_photograph(path: Path) -> bool:
    """Of a file that is not known to be thermal. A damaged JPEG may be, so it is tried."""
    if _from_drone([path], _VISIBLE_CAMERAS) or formats.suffix(path) in formats.RAW | formats.HEIF:
        return True
    return path.is_file() and jpeg.header(path) is not None


def on_card(card: Path, output: Path) -> Pairs:
    """The thermal files in a folder and those below it, each with any photograph beside it.

    Where some files say that they are thermal, the card's other JPEGs are taken for photographs.
    """
    listed = dict(_walk(card, output))
    every = [path for paths in listed.values() for path in paths]
    sure = {path for path in every if _from_drone([path], "T") or reading.is_radiometric(path)}
    ours = {x for x in every if x not in sure and folders.is_still(x) and images.is_ours(x)}
    shots: Pairs = {}
    for folder, paths in listed.items():
        own = _drone_pairs(paths, paths)
        rest = _left_over(paths, own)
        names = Counter(map(_shot_name, rest))
        for path in rest:
            if path in ours and len(ours) < len(every):
                log.info("%s: left out, as an earlier result.", path)
            elif sure and path not in sure and _is_photograph(path):
                log.warning("%s: left out, as it holds no thermal data and has no partner.", path)
            else:
                name = _shot_name(path)
                own[name if names[name] == 1 and name not in own else path.name] = [path]
        for name in sorted(own, key=lambda name: folders.natural_order(own[name][0])):
            shots[str(folder.relative_to(card) / name)] = own[name]
    return shots
