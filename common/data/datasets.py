"""Data sets by name, downloaded and verified by pooch, or from a folder of the user's."""

import csv
import functools
import os
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pooch
import requests

from common import parallel, pixels
from common.errors import FusionError
from common.io import folders, frames

ORIGIN = "https://raw.githubusercontent.com"
PAUSES = (1, 2, 4, 8)  # Seconds before each further try of a download.
LONGEST_PAUSE = 60  # However long a server asks us to wait.
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_DROPPED = (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError)
_MANIFESTS = Path(__file__).with_name("manifests")
_FOLDER_NAMES = {"vis": ("vis", "visible", "vi"), "image": ("images",), "mask": ("masks",)}


@dataclass(frozen=True)
class Sample:
    """The files that belong together, by role: `ir` and `vis`, `a` and `b`, `image` and `mask`."""

    id: str
    scene: str
    paths: dict[str, Path]

    def read(self, *roles: str) -> list[np.ndarray]:
        """The images in those roles, at 8 bits."""
        found = [frames.read_single(self.paths[role]).at_depth(np.uint8) for role in roles]
        for role, image in zip(roles, found, strict=True):
            pixels.check_size(image, str(self.paths[role]), found[0], str(self.paths[roles[0]]))
        return found


def data_dir() -> Path:
    return Path(os.environ.get("FUSION_DATA_DIR") or pooch.os_cache("image-fusion"))


@functools.cache
def manifest() -> dict[str, list[dict[str, str]]]:
    """Each set's rows, with paths relative to the data folder."""
    sets: dict[str, list[dict[str, str]]] = {}
    for table in sorted(_MANIFESTS.glob("*.csv")):
        with table.open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                sets.setdefault(row["set"], []).append(
                    row | {"path": f"{table.stem}/{row['path']}"}
                )
    return sets


def is_present(name: str) -> bool:
    return all((data_dir() / row["path"]).exists() for row in manifest()[name])


def _download(url: str, draft: str, _: object) -> None:
    """Tries again after a fault that may pass.

    pooch's own retries ignore Retry-After and repeat a 404, and urllib3's miss a connection that
    drops inside the file.
    """
    download = functools.partial(pooch.HTTPDownloader(), url, draft, None)
    for pause in PAUSES:
        try:
            return download()
        except _DROPPED:
            time.sleep(pause)
        except requests.HTTPError as error:
            if error.response is None or error.response.status_code not in _PASSING_STATUSES:
                raise
            asked = error.response.headers.get("Retry-After", "")
            time.sleep(min(max(int(asked), pause), LONGEST_PAUSE) if asked.isdecimal() else pause)
    return download()


def _status(error: requests.RequestException) -> str:
    if error.response is not None:
        return f"HTTP {error.response.status_code} {error.response.reason}".strip()
    if isinstance(error, requests.exceptions.SSLError):
        return "no secure connection"
    return "timed out" if isinstance(error, requests.Timeout) else "no connection, or it dropped"


def _fetch(row: dict[str, str]) -> Path:
    path = data_dir() / row["path"]
    url = f"{ORIGIN}/{row['repo']}/{row['commit']}/{quote(row['upstream_path'])}"
    try:
        pooch.retrieve(url, f"sha256:{row['sha256']}", path.name, path.parent, None, _download)
    except requests.RequestException as error:
        raise FusionError(
            f"{path}: cannot be downloaded from {url} ({_status(error)}); a rerun resumes from "
            "this file, or FUSION_DATA_DIR can name a folder that holds the data"
        ) from error
    except ValueError as error:
        raise FusionError(f"{path}: {url} does not have the expected SHA-256") from error
    except OSError as error:
        raise FusionError(
            f"{path}: cannot be stored ({error.strerror or 'no permission'}); "
            "FUSION_DATA_DIR can name another folder"
        ) from error
    return path


def _from_manifest(name: str, split: str) -> list[Sample]:
    samples: dict[str, Sample] = {}
    rows = [row for row in manifest()[name] if row["split"] == split]
    pooch.get_logger().setLevel("WARNING")  # One bar for the set, not a line for each file.
    for row in parallel.progress(rows, "file", desc=f"Fetching {name}", delay=2, leave=False):
        sample = samples.setdefault(row["id"], Sample(row["id"], row["scene"], {}))
        sample.paths[row["role"]] = _fetch(row)
    return list(samples.values())


def _from_folder(folder: Path, roles: Sequence[str]) -> list[Sample]:
    found = {}
    for role in roles:
        names = _FOLDER_NAMES.get(role, (role,))
        subfolder = next((folder / name for name in names if (folder / name).is_dir()), None)
        if subfolder is None and role not in ("image", "mask"):
            raise FusionError(f"{folder}: has no {names[0]}/ folder")
        if subfolder or role == "image":  # Photographs need neither masks nor a subfolder.
            found[role] = subfolder or folder
    paired = folders.pair_folders(list(found.values()), required=found.values())
    return [
        Sample(name, name, dict(zip(found, paths, strict=True))) for name, paths in paired.items()
    ]


def load(name: str, split: str, roles: Sequence[str]) -> list[Sample]:
    """A split of a named set, or all of a folder that has one subfolder for each role."""
    if name in manifest():
        samples = _from_manifest(name, split)
    elif Path(name).is_dir():
        samples = _from_folder(Path(name), roles)
    else:
        raise FusionError(f"{name}: is neither a folder nor one of {', '.join(manifest())}")
    if not samples or not samples[0].paths.keys() >= set(roles) - {"mask"}:
        raise FusionError(f"{name}: has no {split} samples with {' and '.join(roles)} images")
    return samples


def train_and_validation(
    names: Sequence[str], roles: Sequence[str], validation_scenes: Collection[str] = ()
) -> tuple[list[Sample], list[Sample]]:
    """Training samples, and validation samples from other scenes. No test split is touched.

    A set that has no validation split gives up those of its scenes that are named in
    `validation_scenes`, or else every fifth scene.
    """
    train, validation = [], []
    for name in names:
        samples = load(name, "train", roles)
        if any(row["split"] == "val" for row in manifest().get(name, [])):
            train += samples
            validation += load(name, "val", roles)
            continue
        scenes = sorted({sample.scene for sample in samples})
        held = {scene for scene in scenes if scene in validation_scenes} or set(scenes[1::5])
        if not 0 < len(held) < len(scenes):
            raise FusionError(f"{name}: needs at least one scene to train on and one to validate")
        train += [sample for sample in samples if sample.scene not in held]
        validation += [sample for sample in samples if sample.scene in held]
    return train, validation
