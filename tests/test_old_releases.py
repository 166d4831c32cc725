"""What release 0.2.0 stored still opens, and gives the pictures that 0.2.0 made with it.

tests/data/release_0.2 holds four tiny runs, a transform, drawn inputs and that release's results.
"""

import numpy as np
import pytest

from common.io import images
from common.io.frames import FrameSource
from msgan import fusion
from msgan.alignment.plan import Placement
from msgan.stacking import Handling, Stack
from tests.support import ROOT, assert_graph_equals_weights, gap, psnr, run

OLD = ROOT / "tests" / "data" / "release_0.2"
# Where 0.2.0's alignment put the stack's frames. That is no part of a run folder, and has changed.
PLACEMENTS = [
    Placement(
        np.array([[0.98253934, -0.00246809, 1.15634021], [0.00246809, 0.98253934, 0.57891321]]),
        np.array([0.99030716, 1.0, 1.0]),
    ),
    Placement(None, np.array([1.01257399, 1.00893545, 1.01074803])),
    Placement(
        np.array([[1.02005816, 0.00249702, -1.43829514], [-0.00249702, 1.02005816, -0.64769301]]),
        np.array([1.0, 0.99958381, 0.96493258]),
    ),
]
RUNS = pytest.mark.parametrize("name", ["mjgan_paper", "mjgan_plus", "msgan_paper", "msgan_plus"])


@pytest.mark.parametrize("name", ["mjgan_paper", "mjgan_plus"])
def test_a_run_folder_and_a_transform_give_the_same_pixels(tmp_path, name):
    inputs = [f"--{x}={OLD / x}.png" for x in ("ir", "visible")] + [f"--transform={OLD}/rig.json"]
    run("mjgan.fuse", *inputs, f"--model={OLD / name}", "-o", tmp_path / "out.png")
    # One level allows for another processor's rounding.
    assert gap(images.read(tmp_path / "out.png"), images.read(OLD / f"{name}.png")) <= 1


@pytest.mark.parametrize("name", ["msgan_paper", "msgan_plus"])
def test_a_focus_run_folder_gives_the_same_pixels_from_the_same_placements(tmp_path, name):
    stack, then = (
        Stack(FrameSource.open(OLD / "stack"), Handling()),
        images.read(OLD / f"{name}.png"),
    )
    stack.placements = PLACEMENTS
    assert gap(stack.fuse(fusion.load(OLD / name)).image.pixels, then) <= 1
    run("msgan.fuse", OLD / "stack", f"--model={OLD / name}", "-o", tmp_path / "out.png")
    assert psnr(images.read(tmp_path / "out.png"), then) > 31


@pytest.mark.slow
@RUNS
def test_a_run_folders_weights_still_fit_their_network(name):
    assert_graph_equals_weights(OLD / name)
