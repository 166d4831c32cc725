"""Keeps arrays for a later pass, without holding them in memory."""

import dataclasses
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable

import numpy as np

from common.frame import Frame

IN_MEMORY = 2**23  # Bytes. A spool that stays below this never touches the disk.


def room() -> int:
    """The bytes that are free for temporary files. With none, a spool stays in memory."""
    try:
        return shutil.disk_usage(tempfile.gettempdir()).free
    except OSError:  # No folder can be written to.
        return 0


class Spool:
    """A nameless temporary file, which goes when the last of its arrays is forgotten."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile()  # noqa: SIM115
        self._lock, self.size = threading.Lock(), 0
        weakref.finalize(self, self._file.close)

    def put(self, array: np.ndarray) -> Callable[[], np.ndarray]:
        """Returns what reads a copy of the array back. Any thread may call either."""
        shape, dtype = array.shape, array.dtype
        with self._lock:
            start = self._file.seek(self.size)
            self.size += array.nbytes
            try:
                if self.size > IN_MEMORY and room():
                    self._file.rollover()
                self._file.write(np.ascontiguousarray(array).data)
                self._file.flush()
            except OSError as error:
                cause = f"{error.strerror}; set TMPDIR to a folder with room for working files"
                raise OSError(error.errno, cause, tempfile.gettempdir()) from error

        def get() -> np.ndarray:
            copy = np.empty(shape, dtype)
            with self._lock:
                self._file.seek(start)
                self._file.readinto(copy.data)
            return copy

        return get

    def put_frame(self, frame: Frame) -> Callable[[], Frame]:
        image, valid = (
            self.put(frame.pixels),
            None if frame.valid is None else self.put(frame.valid),
        )
        rest = dataclasses.replace(frame, pixels=np.empty(0), valid=None)
        return lambda: dataclasses.replace(rest, pixels=image(), valid=valid() if valid else None)
