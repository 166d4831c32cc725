"""Other people's fused images as a row, and the source pairs for them to fuse."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from common.errors import FusionError
from common.io import files, folders, images
from experiments.tables.pairs import ROLES, Pair
from experiments.tables.scoring import Fused


class Row(NamedTuple):
    name: str
    folder: Path

    @classmethod
    def parse(cls, text: str) -> Row:
        """From NAME=FOLDER, or from a folder alone."""
        name, _, folder = ("", "", text) if Path(text).is_dir() else text.partition("=")
        folder = folder and str(files.expanded(folder))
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
        try:
            found = folders.pair_folders([folder], names=[pair.id for pair in pairs])
        except FusionError as error:
            raise FusionError(
                f"{error}; --export_pairs writes the sources under their names"
            ) from error
        return {name: path for name, (path,) in found.items()}


def export(folder: Path, family: str, pairs: Sequence[Pair]) -> None:
    for pair in pairs:
        for role, image in zip(ROLES[family], pair.read(), strict=False):
            path = folder / role / f"{pair.id}.png"
            files.check_output(path, [], overwrite=images.is_ours(path))
            images.write(path, image)
