"""Training patches and their order."""

import numpy as np

from common.data import datasets
from common.training import patches
from tests.support import need_data


def test_tno_gives_the_expected_patches():
    need_data("tno")
    grid = patches.Patches([x.read("ir")[0] for x in datasets.load("tno", "train", ["ir"])])
    assert len(grid) == 42_506
    np.testing.assert_array_equal(grid[1], grid.images[0][:84, 12:96])


def test_each_epoch_sees_every_item_in_a_new_order():
    drawn = [item for step in range(5) for item in patches.draw(3, step, 4, 10)]
    assert sorted(drawn[:10]) == sorted(drawn[10:]) == list(range(10))
    assert drawn[:10] != drawn[10:]
