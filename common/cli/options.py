"""Dataclass fields as absl flags, so that a setting is declared once with its default and help."""

import dataclasses
import textwrap
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from absl import flags

from common.errors import FusionError
from common.io import files


@dataclasses.dataclass
class NoOptions:
    """For a command that has no flags."""


def option[Value](
    default: Value,
    text: str,
    choices: Sequence[str] = (),
    minimum: float | None = None,
    short: str | None = None,
) -> Value:
    """A dataclass field that is also a flag. A tuple is a list between commas."""
    metadata = {"help": text, "choices": choices, "minimum": minimum, "short": short}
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
        define(name, default, about["help"], lower_bound=about["minimum"], flag_values=values)
    else:
        define = {bool: flags.DEFINE_bool, str: flags.DEFINE_string, tuple: flags.DEFINE_list}[kind]
        define(
            name,
            list(default) if kind is tuple else default,
            about["help"],
            flag_values=values,
            short_name=about["short"],
        )


def describe(kind: Any, usage: str) -> str:
    lines = [usage.strip(), "", "Flags:"]
    for field in dataclasses.fields(kind):
        default: Any = field.default
        shown = ",".join(default) if isinstance(default, tuple) else default
        flag = f"--{'no' * default}{field.name}" if isinstance(default, bool) else None
        choices = " ".join(field.metadata["choices"])
        text = field.metadata["help"] + (f" One of: {choices}." if choices else "")
        short = f"-{letter}, " if (letter := field.metadata.get("short")) else ""
        lines.append(f"  {short}{flag or f'--{field.name}={shown}'}")
        lines.append(textwrap.fill(text, 96, initial_indent=" " * 6, subsequent_indent=" " * 6))
    return "\n".join([*lines, "  --version", "      Print the release."])


def _respelled(argument: str, names: Collection[str]) -> str:
    """Takes --ir-range for --ir_range, and --no-align for --noalign."""
    flag, equals, value = argument.partition("=")
    name = flag[2:].replace("-", "_")
    if name.startswith("no_") and name[3:] in names:
        name = f"no{name[3:]}"
    is_known = flag.startswith("--") and (name in names or name.removeprefix("no") in names)
    return f"--{name}{equals}{value}" if is_known else argument


def _from_home(value: Any) -> Any:
    """A shell leaves the ~ of --output=~/x.png as it is."""
    if isinstance(value, list):
        return tuple(map(_from_home, value))
    return (
        str(files.expanded(value)) + "/" * value.endswith("/") if str(value)[:1] == "~" else value
    )


def parse[Options](kind: type[Options], arguments: Sequence[str]) -> tuple[Options, list[str]]:
    """The options and the positional arguments. `--flagfile` works, as in any absl program."""
    values = flags.FlagValues()
    fields = dataclasses.fields(kind)  # type: ignore[arg-type]
    for field in fields:
        _define(field, values)
    try:
        positional = values(["", *(_respelled(x, list(values)) for x in arguments)])[1:]
    except flags.Error as error:
        raise FusionError(str(error)) from error
    found = {field.name: _from_home(values[field.name].value) for field in fields}
    return kind(**found), list(map(_from_home, positional))


def as_flags(values: Mapping[str, Any]) -> list[str]:
    """Values as they would be typed."""

    def flag(name: str, value: Any) -> str:
        if isinstance(value, bool):
            return f"--{name}" if value else f"--no{name}"
        if isinstance(value, tuple | list):
            value = flags.CsvListSerializer(",").serialize(list(value))
        return f"--{name}={value}"

    return [flag(name, value) for name, value in values.items()]
