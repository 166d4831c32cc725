"""What made each result of a batch, so that a rerun redoes what is stale and nothing else.

Each job has a small JSON file of its own in the output folder, so shards never share one.
docs/guide/files.md gives its format.
"""

import contextlib
import json
import logging
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import common
from common.errors import FusionError
from common.io import files, images
from common.result import Job

log = logging.getLogger(__name__)

FOLDER, FORMAT = ".image-fusion", 1
_UNFINISHED = "unfinished"  # In place of a checksum, while a job runs.


class Entry:
    """One job's record. For each output, it holds the recipe that made it and its checksum."""

    def __init__(self, job: Job, settings: Mapping[str, Any]) -> None:
        self.job, self.folder = job, job.outputs[0].parent
        self.path = self.folder / FOLDER / f"{job.outputs[0].name}.json"
        inputs = [f"{path.name} {files.checksum(path)}" for path in job.inputs]
        self.recipe = {"release": common.__version__, "settings": settings, "inputs": inputs}
        self.recipe_sum = files.text_checksum(json.dumps(self.recipe))
        self.outputs: dict[str, list[str]] = {}
        with contextlib.suppress(
            OSError, ValueError, KeyError, TypeError
        ):  # Then nothing is known.
            saved = json.loads(self.path.read_bytes())
            if saved["format"] == FORMAT:
                self.outputs = {name: [a, b] for name, (a, b) in dict(saved["outputs"]).items()}

    def _key(self, path: Path) -> str:
        return os.path.relpath(path.parent.resolve() / path.name, self.folder.resolve())

    def _is_as_written(self, path: Path) -> bool:
        checksum = self.outputs.get(self._key(path), ["", ""])[1]
        return images.is_ours(path) if checksum == _UNFINISHED else checksum == files.checksum(path)

    def is_done(self) -> bool:
        outputs = self.job.outputs
        if not all(path.is_file() for path in outputs):
            return False
        if not self.outputs:  # Release 0.2.0 kept no record.
            newest = max(path.stat().st_mtime for path in self.job.inputs)
            is_current = images.is_ours(outputs[0]) and outputs[0].stat().st_mtime >= newest
            if is_current:
                log.warning(
                    "%s: kept, but its flags are not known; --overwrite redoes it", outputs[0]
                )
            return is_current
        if any(self.outputs.get(self._key(path), [""])[0] != self.recipe_sum for path in outputs):
            return False
        for path in outputs:
            if not self._is_as_written(path):
                log.warning("%s: kept, but has changed since it was written", path)
        return True

    def check_replaceable(self) -> None:
        for path in self.job.outputs:
            if path.exists() and not self._is_as_written(path):
                raise FusionError(
                    f"{path}: is not as a batch wrote it; move it, or pass --overwrite"
                )

    def _save(self, outputs: Mapping[str, list[str]]) -> None:
        record = {"format": FORMAT, "outputs": outputs, "last_recipe": self.recipe}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.unlink(missing_ok=True)  # Writing over a file makes ext4 wait for the disk.
        self.path.write_text(json.dumps(record, indent=1))  # If cut short, it only claims less.

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        """Claims the outputs before the job runs, so that what a killed job wrote is still ours."""
        before = {path: path.exists() and files.version(path) for path in self.job.outputs}
        self._save(self.outputs | {self._key(path): ["", _UNFINISHED] for path in before})
        try:
            yield
        finally:
            for path, version in before.items():
                if path.exists() and files.version(path) != version:
                    self.outputs[self._key(path)] = [self.recipe_sum, files.checksum(path)]
            if self.outputs:
                self._save(self.outputs)
            else:
                self.path.unlink()
