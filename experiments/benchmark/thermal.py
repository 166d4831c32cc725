"""A thermal camera's files: one to a picture, a blind search, and batches of two lengths."""

import sys
from collections.abc import Iterator
from pathlib import Path

from common import pixels
from common.io import images
from experiments import drawings
from experiments.benchmark.measuring import SIZES, Options, Row, call, command, once, ours, row
from mjgan.thermal import levels, palettes


def _files(folder: Path) -> Iterator[Row]:
    imports = command(sys.executable, "-c", "import numpy, cv2, onnxruntime")
    yield row("import numpy, cv2, onnxruntime", "", "command", imports)
    for size in ("0.3", "3"):  # Of the photograph, as in a small camera and in a large one.
        (path := folder / f"flir {size}.jpg").write_bytes(drawings.camera_file(SIZES[size], 7))
        words = f"--ir={path}", f"--output={folder / 'out.png'}", "--overwrite"
        for view in ("heat", "overlay", "natural"):
            cost = ours("mjgan.fuse", *words, f"--view={view}")
            yield row(f"one FLIR file, {view}", size, "command", cost, imports)
        yield row("read_thermal", size, "API", call("mjgan.read_thermal(sys.argv[1])", [path]))


def _pairs(folder: Path) -> Iterator[Row]:
    counts, visible = drawings.street(SIZES["0.3"], seed=7)
    shown = palettes.painted(pixels.rescale(levels.to_display(counts), 255, "u1"), "iron")
    paths = [folder / name for name in ("narrow.png", "iron.jpg", "visible.png")]
    for path, image in zip(paths, (counts[150:390, 200:520], shown, visible), strict=True):
        images.write(path, image)
    yield row("blind search", "0.3", "API", call("mjgan.register(*x)", paths[::2]))
    yield row("false colour, fused", "0.3", "API", call("mjgan.fuse_pair(*x)", paths[1:]))


def _batches(folder: Path) -> Iterator[Row]:
    """The two should take the same memory."""
    data = drawings.camera_file(SIZES["0.3"], 7)
    for count in (20, 200):
        (card := folder / f"card {count}").mkdir()
        for index in range(count):
            (card / f"FLIR{index:04}.jpg").write_bytes(data)
        words = "-m", "mjgan.fuse", f"--ir={card}", f"--output={folder / f'out {count}'}"
        yield row(
            "a card of FLIR files", f"{count} x 0.3", "command", once([sys.executable, *words])[0]
        )


def cameras(folder: Path, flags: Options) -> Iterator[Row]:
    for part in (_files, _pairs, _batches):
        yield from part(folder)
