"""The start and end of every command: help, messages, signals and the exit status."""

import codecs
import contextlib
import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn

import common
from common.cli import options
from common.errors import EXPECTED, explain
from common.io import files

_OUR_LOGGERS = ("__main__", "common", "experiments", "mjgan", "msgan")


@contextlib.contextmanager
def muted() -> Iterator[None]:
    """Drops what native libraries write to descriptor 2. Python's own messages still get out."""
    # The copy stays open afterwards, because a library that loads meanwhile may keep it.
    copy = os.fdopen(os.dup(2), "w", 1, sys.stderr.encoding, "backslashreplace")
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        with contextlib.redirect_stderr(copy):
            yield
    finally:
        os.dup2(copy.fileno(), 2)


def _unprintable(error: Any) -> tuple[str | bytes, int]:
    """A name that is not UTF-8 goes out as its own bytes; what a code page lacks, as an escape."""
    try:
        return codecs.lookup_error("surrogateescape")(error)
    except UnicodeError:
        return codecs.backslashreplace_errors(error)


def _terminate(number: int, _: Any) -> None:
    """Ends at once, as a job scheduler expects, but leaves no draft behind."""
    files.discard_open_drafts()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def _prepare_process() -> None:
    gc.freeze()  # Spares the collector, now and at exit, a search of all that was imported.
    codecs.register_error("unprintable", _unprintable)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="unprintable")
    for name in ("SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _terminate)
    messages = logging.StreamHandler()
    for logger in map(logging.getLogger, _OUR_LOGGERS):
        logger.handlers, logger.propagate = [messages], False
        logger.setLevel(logging.INFO)


def run[Options](
    kind: type[Options],
    command: Callable[[Options, list[str]], None],
    usage: str | None,
    mute: bool = False,
    defaults: Callable[[Options], list[str]] | None = None,
) -> NoReturn:
    """Runs a command. What the user can put right ends in one line and a non-zero exit.

    `mute` drops the codecs' own complaints about a bad file, which that line replaces.
    `defaults` looks at the typed flags, and gives others to put before them.
    """
    arguments = sys.argv[1:]
    if {"--help", "-h"} & set(arguments):
        print(options.describe(kind, usage or ""))
    elif "--version" in arguments:
        print(f"image-fusion {common.__version__}")
    else:
        try:
            with muted() if mute else contextlib.nullcontext():
                _prepare_process()
                if defaults:
                    arguments = defaults(options.parse(kind, arguments)[0]) + arguments
                command(*options.parse(kind, arguments))
        except EXPECTED as error:
            sys.exit(f"error: {explain(error)}")
        except KeyboardInterrupt:
            sys.exit(130)
    sys.exit(0)
