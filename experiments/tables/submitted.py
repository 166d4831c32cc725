"""Other people's fused images as a row, and the source pairs for them to fuse."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from common.errors import FusionError
from common.io import files, images
from experiments.tables.pairs import ROLES, Pair
from experiments.tables.scoring import Fused


class Row(NamedTuple):
    name: str
    folder: Path

    @classmethod
    def parse(cls, text: str) -> "Row":
        """From NAME=FOLDER, or from a folder alone."""
        name, _, folder = ("", "", text) if Path(text).is_dir() else text.partition("=")
        if not Path(folder or text).is_dir():
            raise FusionError(f"--row={text}: {folder or text} is not a folder")
        return cls(" ".join(name.split()) or Path(folder).resolve().name, Path(folder))

    def fused(self, data: str, pairs: Sequence[Pair], optional: bool) -> Fused | None:
        """The images in the subfolder named after the set, or else in the folder itself."""
        folder = self.folder / Path(data).name
        if not folder.is_dir():
            if optional:
                return None
            folder = self.folder
        found = files.by_stem(files.listing(folder, images.SUFFIXES))
        if missing := [pair.id for pair in pairs if pair.id not in found]:
            raise FusionError(
                f"{folder}: has no image named {missing[0]}, and lacks {len(missing)} of "
                f"{len(pairs)} in all; --export_pairs writes the sources under their names"
            )
        return found


def export(folder: Path, family: str, pairs: Sequence[Pair]) -> None:
    for pair in pairs:
        for role, image in zip(ROLES[family], pair.read(), strict=False):
            path = folder / role / f"{pair.id}.png"
            files.check_output(path, [], overwrite=path.is_file() and images.header(path).is_result)
            images.write(path, image)
