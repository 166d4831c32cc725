import csv
from pathlib import Path

from experiments.benchmark.measuring import PUBLISHED, Options


def test_only_a_whole_measurement_replaces_the_published_one():
    published = PUBLISHED / "benchmark_pairs.csv"
    rows = list(csv.DictReader(published.read_text().splitlines()))
    small = [row for row in rows if row["MP"] == "0.3"]
    assert Options().destination("pairs", rows) == published
    assert Options().destination("pairs", small) == Path("outputs/benchmark", published.name)
    assert Options(output_dir="mine").destination("pairs", rows) == Path("mine", published.name)
