"""Dataclass fields as absl flags, so that a setting is declared once with its default and help."""

import contextlib
import dataclasses
import os
import sys
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from absl import flags

from common.errors import EXPECTED, FusionError, explain

Value = TypeVar("Value")
Options = TypeVar("Options")


@dataclasses.dataclass
class NoOptions:
    """For a command that has no flags."""


def option(
    default: Value, text: str, choices: Sequence[str] = (), least: float | None = None
) -> Value:
    """A dataclass field that is also a flag. A tuple is a list between commas."""
    metadata = {"help": text, "choices": choices, "least": least}
    return dataclasses.field(default=default, metadata=metadata)


def repeated(text: str) -> tuple[str, ...]:
    """A flag that may be given several times."""
    return dataclasses.field(default=(), metadata={"help": text, "choices": (), "repeated": True})


def _define(field: dataclasses.Field[Any], values: flags.FlagValues) -> None:
    name, about = field.name, field.metadata
    default: Any = field.default
    kind: Any = type(default)
    if about.get("repeated"):
        flags.DEFINE_multi_string(name, [], about["help"], values)
    elif about["choices"]:
        flags.DEFINE_enum(name, str(default), about["choices"], about["help"], values)
    elif kind in (int, float):
        define: Any = flags.DEFINE_integer if kind is int else flags.DEFINE_float
        define(name, default, about["help"], lower_bound=about["least"], flag_values=values)
    else:
        define = {bool: flags.DEFINE_bool, str: flags.DEFINE_string, tuple: flags.DEFINE_list}[kind]
        define(name, list(default) if kind is tuple else default, about["help"], flag_values=values)


def _help(kind: Any, usage: str) -> str:
    lines = [usage.strip(), "", "Flags:"]
    for field in dataclasses.fields(kind):
        default: Any = field.default
        shown = ",".join(default) if isinstance(default, tuple) else default
        flag = f"--{'no' * default}{field.name}" if isinstance(default, bool) else None
        choices = " ".join(field.metadata["choices"])
        text = field.metadata["help"] + (f" One of: {choices}." if choices else "")
        lines.append(f"  {flag or f'--{field.name}={shown}'}")
        lines.append(textwrap.fill(text, 96, initial_indent=" " * 6, subsequent_indent=" " * 6))
    return "\n".join(lines)


def parse(kind: type[Options], arguments: Sequence[str]) -> tuple[Options, list[str]]:
    """The options and the positional arguments. `--flagfile` works, as in any absl program."""
    values = flags.FlagValues()
    fields = dataclasses.fields(kind)  # type: ignore[arg-type]
    for field in fields:
        _define(field, values)
    try:
        positional = values(["", *arguments])[1:]
    except flags.Error as error:
        raise FusionError(str(error)) from error
    found = {field.name: values[field.name].value for field in fields}
    return kind(**{k: tuple(v) if isinstance(v, list) else v for k, v in found.items()}), positional


def as_flags(values: Mapping[str, Any]) -> list[str]:
    """Values as they would be typed."""

    def flag(name: str, value: Any) -> str:
        if isinstance(value, bool):
            return f"--{name}" if value else f"--no{name}"
        if isinstance(value, tuple | list):
            value = flags.CsvListSerializer(",").serialize(list(value))
        return f"--{name}={value}"

    return [flag(name, value) for name, value in values.items()]


@contextlib.contextmanager
def muted() -> Iterator[None]:
    """Drops what native libraries write to descriptor 2. Python's own messages still get out."""
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(sys.stderr.fileno(), 2)


def run(
    kind: type[Options],
    command: Callable[[Options, list[str]], None],
    usage: str | None,
    mute: bool = False,
) -> NoReturn:
    """Runs a command. What the user can put right ends in one line and a non-zero exit.

    `mute` drops the codecs' own complaints about a bad file, which that line replaces.
    """
    if {"--help", "-h"} & set(sys.argv[1:]):
        print(_help(kind, usage or ""))
        sys.exit(0)
    try:
        with muted() if mute else contextlib.nullcontext():
            command(*parse(kind, sys.argv[1:]))
    except EXPECTED as error:
        sys.exit(f"error: {explain(error)}")
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(0)


def note(message: str) -> None:
    print(message, file=sys.stderr)
