"""Fusing and scoring, on small and large inputs, beside yardsticks timed in the same run."""

import logging
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import tifffile

from common import metrics, pixels
from common.data import datasets
from common.frame import Frame
from common.io import images, video_writing
from experiments import drawings
from experiments.benchmark.measuring import (
    SIZES,
    Options,
    Row,
    call,
    command,
    ours,
    row,
)
from mjgan.thermal import levels

log = logging.getLogger(__name__)

LARGEST = 18240, 13680
HYPERSTACK = 5, 30, 2  # Time points, depths and channels.
_MERTENS = "cv2.createMergeMertens().process(x)"


def _enlarged(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Mirrored out rather than resized, so that the detail per pixel stays."""
    width, height = size
    return cv2.copyMakeBorder(
        image, 0, height - len(image), 0, width - image.shape[1], cv2.BORDER_REFLECT
    )


def _pair(folder: Path, size: str) -> list[Path]:
    ir, visible = drawings.street(SIZES[size if size == "0.3" else "3"], seed=7)
    paths = [folder / f"ir {size}.png", folder / f"visible {size}.png"]
    for path, image in zip(
        paths, (pixels.to_depth(levels.to_display(ir), np.uint8), visible), strict=True
    ):
        images.write(path, _enlarged(image, SIZES[size]))
    return paths


def _stack(folder: Path, size: str, count: int) -> list[Path]:
    frames = drawings.stack(SIZES[size if size == "0.3" else "3"], 3, seed=7)[0]
    paths = [folder / f"frame {size} {index}.jpg" for index in range(count)]
    for index, path in enumerate(paths):
        frame = _enlarged(frames[3 * index // count], SIZES[size])
        images.write(path, drawings.moved(frame, 1 + 0.02 * index / count, 0.1 * (index % 2)))
    return paths


def _hyperstack(folder: Path) -> Path:
    """Confocal planes through a tilted, textured sheet, with photon noise."""
    (times, depths, channels), (width, height) = HYPERSTACK, SIZES["0.3"]
    rng, dyes = np.random.default_rng(7), drawings.stack((width, height), 1, seed=7)[1]
    height_of_sheet = np.linspace(2, depths - 3, width)
    planes = (
        (rng.poisson(4.0 * dyes[..., c] * np.exp(-((height_of_sheet - z) ** 2) / 4) + 5) + 100)
        for _, z, c in np.ndindex(HYPERSTACK)
    )
    tifffile.imwrite(
        path := folder / "hyperstack.tif",
        (plane.astype(np.uint16) for plane in planes),
        shape=(times, depths, channels, height, width),
        dtype=np.uint16,
        imagej=True,
        metadata={"axes": "TZCYX", "unit": "um", "spacing": 0.5},
    )
    return path


def yardsticks(folder: Path, flags: Options) -> Iterator[Row]:
    """The speed goals, on real images."""
    pair = list(datasets.load("msrs_day", "test", ("ir", "vis"))[7].paths.values())
    # Once a process has freed a large block, the C library stops returning memory to the system.
    for state, first in (("", ""), (", allocator warm", "np.empty(30_000_000, 'u1')\n")):
        mertens = call(_MERTENS, pair, f"{first}x[0] = pixels.rgb(x[0])", 7)
        yield row(f"Mertens merge of a pair{state}", "0.3", "API", mertens)
        yield row(
            f"mjgan plus{state}", "0.3", "API", call("mjgan.fuse_pair(*x)", pair, first, 7), mertens
        )
    imports = command(sys.executable, "-c", "import numpy, cv2, onnxruntime")
    yield row("import numpy, cv2, onnxruntime", "", "command", imports)
    words = (
        f"--ir={pair[0]}",
        f"--visible={pair[1]}",
        f"--output={folder / 'out.png'}",
        "--overwrite",
    )
    yield row(
        "mjgan plus, --noalign", "0.3", "command", ours("mjgan.fuse", *words, "--noalign"), imports
    )

    (switch,) = (x for x in datasets.load("stacks", "test", ()) if x.id == "switch")
    frames = list(switch.paths.values())
    mertens, hugin = call(_MERTENS, frames, processes=3), None
    yield row("Mertens merge of switch", "10 x 3", "API", mertens)
    yield row(
        "msgan plus, not aligned",
        "10 x 3",
        "API",
        call("msgan.fuse_stack(x, align=False)", frames, processes=3),
        mertens,
    )
    if shutil.which("align_image_stack") and shutil.which("enfuse"):
        script = (
            'cd "$0" && align_image_stack -m --use-given-order -C -a a_ "$@" && enfuse -o e.jpg '
            "--exposure-weight=0 --saturation-weight=0 --contrast-weight=1 --hard-mask a_*.tif"
        )
        hugin = command("sh", "-c", script, folder, *map(os.path.abspath, frames))
        yield row("align_image_stack + enfuse", "10 x 3", "command", hugin)
    else:
        log.info("Install enfuse and hugin-tools to time the stacking yardstick.")
    cost = ours("msgan.fuse", *frames, f"--output={folder / 'out.jpg'}", "--overwrite")
    yield row("msgan plus, aligned", "10 x 3", "command", cost, hugin)


def pairs(folder: Path, flags: Options) -> Iterator[Row]:
    for size in flags.sizes:
        pair = _pair(folder, size)
        words = (
            f"--ir={pair[0]}",
            f"--visible={pair[1]}",
            f"--output={folder / 'out.png'}",
            "--overwrite",
        )
        yield row("register", size, "API", call("mjgan.register(*x)", pair))
        for model in flags.models:
            yield row(f"mjgan {model}", size, "API", call(f"mjgan.fuse_pair(*x, {model!r})", pair))
            yield row(
                f"mjgan {model}", size, "command", ours("mjgan.fuse", *words, f"--model={model}")
            )
    for side, path in zip(("ir", "visible"), _pair(folder, "0.3"), strict=True):
        (folder / side).mkdir()
        for index in range(100):
            shutil.copy(path, folder / side / f"{index}.png")
    words = (
        f"--ir={folder / 'ir'}",
        f"--visible={folder / 'visible'}",
        f"--output={folder / 'out'}",
        "--overwrite",
    )
    yield row(
        "mjgan plus, folders, --noalign",
        "100 x 0.3",
        "command",
        ours("mjgan.fuse", *words, "--noalign"),
    )


def stacks(folder: Path, flags: Options) -> Iterator[Row]:
    output = f"--output={folder / 'out.jpg'}", "--overwrite"
    for size in flags.sizes:
        frames = _stack(folder, size, 3)
        for model in flags.models:
            yield row(
                f"msgan {model}",
                f"3 x {size}",
                "API",
                call(f"msgan.fuse_stack(x, {model!r})", frames),
            )
            yield row(
                f"msgan {model}",
                f"3 x {size}",
                "command",
                ours("msgan.fuse", *frames, *output, f"--model={model}"),
            )
        yield row(
            "msgan plus",
            f"30 x {size}",
            "command",
            ours("msgan.fuse", *_stack(folder, size, 30), *output),
        )
    yield from _long_stacks(folder)


def _long_stacks(folder: Path) -> Iterator[Row]:
    """Many frames, in which memory must not grow: a sweep, and a microscope's time series."""
    output = f"--output={folder / 'out.tif'}", "--overwrite"
    yield row(
        "msgan plus",
        "300 x 0.3",
        "command",
        ours("msgan.fuse", *_stack(folder, "0.3", 300), *output),
    )
    path, size = _hyperstack(folder), "{} x {} x {} x 0.3".format(*HYPERSTACK)
    job = "msgan plus, hyperstack"
    yield row(job, size, "API", call(f"msgan.fuse_hyperstack({str(path)!r})", []))
    yield row(job, size, "command", ours("msgan.fuse", path, *output))
    cost = ours("msgan.fuse", path, *output, "--focus_channel=0")
    yield row(f"{job}, --focus_channel", size, "command", cost)


def videos(folder: Path, flags: Options) -> Iterator[Row]:
    for name, path in zip(("ir", "visible"), _pair(folder, "0.3"), strict=True):
        image = images.read(path)
        frames = (Frame(np.roll(image, 2 * n, 1)) for n in range(300))
        video_writing.write(folder / f"{name}.mp4", frames, 30)
    words = (f"--{name}={folder / name}.mp4" for name in ("ir", "visible", "output"))
    yield row(
        "mjgan plus, video", "300 x 0.3", "command", ours("mjgan.fuse", *words, "--overwrite")
    )


def scores(folder: Path, flags: Options) -> Iterator[Row]:
    for size in flags.sizes:
        triple = _stack(folder, size, 3)
        for path in triple:
            images.write(path, pixels.grey(images.read(path)))
        for name in metrics.METRICS:
            yield row(
                f"{name}, grey", size, "API", call(f"metrics.score(*x, {name!r}, x[0])", triple)
            )
        for group in ("ir", "focus"):
            cost = ours("common.score", f"--fused={triple[2]}", f"--metrics={group}", *triple[:2])
            yield row(f"--metrics={group}, grey", size, "command", cost)


def limits(folder: Path, flags: Options) -> Iterator[Row]:
    """The largest image that is allowed, with the address space capped."""
    tile = drawings.stack(SIZES["0.3"], 2, seed=7)[0]
    paths = [folder / name for name in ("a.jpg", "b.jpg", "ir.jpg")]
    for path, image in zip(paths, [*tile, pixels.grey(tile[0])], strict=True):
        images.write(path, _enlarged(image, LARGEST))
    jobs = {
        ("mjgan", 6): (f"--ir={paths[2]}", f"--visible={paths[1]}"),
        ("msgan", 12): (paths[0], paths[1]),
    }
    for (family, cap), words in jobs.items():
        capped = "sh", "-c", f'ulimit -v {cap * 10**6} && exec "$@"', "sh", sys.executable
        output = f"--output={folder / 'out.jpg'}", "--overwrite"
        cost = command(*capped, "-m", f"{family}.fuse", *words, *output)
        yield row(f"{family} plus, two images, under {cap} GB", "249", "command", cost)
