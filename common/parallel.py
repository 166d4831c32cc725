"""Work on threads. OpenCV, NumPy, OpenImageIO and ONNX Runtime all release the GIL."""

import collections
import itertools
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import cv2

from common import hardware

if TYPE_CHECKING:
    from tqdm import tqdm

_BAR_LOCK = threading.RLock()
cv2.setNumThreads(min(cv2.getNumThreads(), hardware.cores()))  # It misses some CPU quotas.


def ordered_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], count: int | None = None
) -> Generator[Result]:
    """`map`, in order, with at most `count` results under way; by default one for each core."""
    count, items = count or hardware.cores(), iter(items)
    with ThreadPoolExecutor(count) as pool:

        def submit(item: Item) -> Future[Result]:
            try:
                return pool.submit(function, item)
            except RuntimeError as error:  # There was no room for another thread's stack.
                raise MemoryError from error

        coming = collections.deque(submit(x) for x in itertools.islice(items, count))
        while coming:
            coming[0].exception()  # Waits, so that no more than `count` are ever in the making.
            coming.extend(submit(x) for x in itertools.islice(items, 1))
            yield coming.popleft().result()


def progress[Item](items: Iterable[Item] | None, unit: str, **options: Any) -> tqdm[Item]:
    """A bar, which by default shows only if the work lasts. The options are tqdm's."""
    from tqdm import tqdm  # Imported late: a single pair has no bar, and should not wait for one.

    # Its own lock is for processes. That starts a second Python, which complains if we are killed.
    tqdm.set_lock(_BAR_LOCK)
    return tqdm(items, unit=unit, **{"delay": 1} | options)
