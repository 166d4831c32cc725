"""What release 0.2.0 stored still opens, and gives the pictures that 0.2.0 made with it.

tests/data/release_0.2 holds four tiny runs, a transform, drawn inputs and that release's results.
"""

import pytest

from common.io import images
from tests.support import ROOT, assert_graph_equals_weights, gap, run

OLD = ROOT / "tests" / "data" / "release_0.2"
INPUTS = {
    "mjgan": [
        f"--ir={OLD / 'ir.png'}",
        f"--visible={OLD / 'visible.png'}",
        f"--transform={OLD / 'rig.json'}",
    ],
    "msgan": [OLD / "stack"],
}
RUNS = pytest.mark.parametrize("name", ["mjgan_paper", "mjgan_plus", "msgan_paper", "msgan_plus"])


@RUNS
def test_a_run_folder_and_a_transform_give_the_same_pixels(tmp_path, name):
    run(f"{name[:5]}.fuse", *INPUTS[name[:5]], f"--model={OLD / name}", "-o", tmp_path / "out.png")
    # One level allows for another processor's rounding.
    assert gap(images.read(tmp_path / "out.png"), images.read(OLD / f"{name}.png")) <= 1


@pytest.mark.slow
@RUNS
def test_a_run_folders_weights_still_fit_their_network(name):
    assert_graph_equals_weights(OLD / name)
