from pathlib import Path

from experiments.benchmark.measuring import Options


def test_only_a_whole_measurement_replaces_the_published_one():
    assert Options().destination == Path("experiments/results")
    for part in (Options(sizes=("0.3",)), Options(models=("plus",))):
        assert part.destination == Path("outputs/benchmark")
    assert Options(sizes=("3",), output_dir="mine").destination == Path("mine")
