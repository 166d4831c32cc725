"""Names for cached work that change whenever anything it came from does."""

import ast
import functools
import hashlib
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent


def digest(*parts: str | Path) -> str:
    """Of texts, and of files by their contents."""
    total = hashlib.sha256()
    for part in parts:
        total.update(part.read_bytes() if isinstance(part, Path) else part.encode())
        total.update(b"\0")
    return total.hexdigest()[:24]


def of_code(*paths: Path) -> str:
    """Of Python files, whatever their layout and comments."""
    return digest(*(ast.dump(ast.parse(path.read_bytes())) for path in sorted(paths)))


@functools.cache
def of_package(name: str) -> str:
    """Of the code in this repository that importing the package brings in."""
    waiting, found = [name], set[Path]()
    while waiting:
        stem = ROOT.joinpath(*waiting.pop().split("."))
        for path in {
            x for x in (stem.with_suffix(".py"), stem / "__init__.py") if x.is_file()
        } - found:
            found.add(path)
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.ImportFrom) and node.module:
                    waiting += [node.module, *(f"{node.module}.{x.name}" for x in node.names)]
    return of_code(*found)
