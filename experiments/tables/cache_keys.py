"""Names for cached work that change whenever anything it came from does."""

import ast
import functools
import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parent.parent.parent


def digest(*parts: str | Path | np.ndarray) -> str:
    """Of texts, arrays, and files by their contents."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            total.update(str(part.shape).encode() + part.tobytes())
        else:
            total.update(part.read_bytes() if isinstance(part, Path) else part.encode())
        total.update(b"\0")
    return total.hexdigest()[:24]


def _imported(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:  # ruff bans relative imports.
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@functools.cache
def _module(name: str) -> tuple[str, set[str]]:
    """Its code without layout or comments, and what it imports. A library's are both empty."""
    stem = ROOT.joinpath(*name.split("."))
    for path in filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py")):
        tree = ast.parse(path.read_bytes())
        return ast.dump(tree), set(_imported(tree))
    return "", set()


def of_code(*modules: str) -> str:
    """Of these modules, and of all the code in this repository that they import."""
    if unknown := [name for name in modules if not _module(name)[0]]:
        raise ModuleNotFoundError(unknown[0])  # Or the key would silently cover nothing.
    found, new = set[str](), set(modules)
    while new:
        found |= new
        new = {name for module in new for name in _module(module)[1]} - found
    return digest(*(_module(name)[0] for name in sorted(found)))
