import math
import shutil

import pytest

from common.data import datasets
from common.models import run_folder
from experiments import nearness
from experiments.baselines import adapters
from experiments.tables import fidelity, intervals
from mjgan import training_data
from tests.support import need_data


def test_the_published_file_follows_from_the_published_tables(tmp_path):
    assert fidelity.write(tmp_path) is None
    for table in fidelity.TABLES.values():
        shutil.copy(fidelity.PUBLISHED / f"{table}.csv", tmp_path)
    fidelity.write(tmp_path)
    assert (tmp_path / "fidelity.csv").read_text() == (
        fidelity.PUBLISHED / "fidelity.csv"
    ).read_text()


def test_pairs_that_raise_every_score_alike_do_not_change_the_distance(tmp_path):
    for table in fidelity.TABLES.values():
        ours = 1.7 * intervals.reported(table)
        ours.loc["paper", "SD"] /= 2
        ours.to_csv(tmp_path / f"{table}.csv")
    found = fidelity.write(tmp_path)
    assert list(found["SD"]) == pytest.approx([0.5] * 4) and list(found["SF"]) == pytest.approx(
        [1] * 4
    )
    assert list(found["distance"]) == pytest.approx([math.log(2) / 3] * 4)


def test_readings_are_compared_on_pairs_that_are_neither_trained_on_nor_for_testing():
    need_data(*fidelity.TABLES)
    flags = run_folder.read_record(run_folder.locate("mjgan", "paper"))["flags"]
    trained = datasets.train_and_validation(
        ["tno"], training_data.ROLES, flags["validation_scenes"]
    )[0]
    for name in fidelity.TABLES:
        barred = [*trained, *datasets.load(name, "test", training_data.ROLES)]
        used = {sample.paths["ir"] for sample in nearness.unseen(name, flags)}
        assert len(used) >= 7 and not used & {sample.paths["ir"] for sample in barred}

    # The paper's rows for RoadScene are 1.67, 1.85 and 1.56 times the plain average's.
    plain = nearness.shares(
        "roadscene", nearness.unseen("roadscene", flags, 1), adapters.AVERAGES["average"]
    )
    assert list(1 / plain[fidelity.IN_DISTANCE]) == pytest.approx([1.67, 1.85, 1.56], abs=0.015)
