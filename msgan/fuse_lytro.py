"""Fuses Lytro's 20 pairs and 4 triples, and prints the pairs' scores beside the paper's.

Example: python -m msgan.fuse_lytro --output_dir=outputs/lytro
"""

from dataclasses import dataclass
from pathlib import Path

from common import metrics, parallel
from common.cli import entry, text_tables
from common.cli.options import option
from common.data import datasets
from common.errors import FusionError
from common.io import files, images
from common.models import runtime
from msgan.fusion import fuse_stack

# The row "Proposed" of the paper's Table 2.
REPORTED = {
    "Q_MI": 0.9945,
    "Q_TE": 0.3861,
    "Q_NCIE": 0.8329,
    "Q_G": 0.6727,
    "Q_P": 0.8028,
    "Q_CB": 0.7654,
}


@dataclass(frozen=True)
class Options:
    output_dir: str = option("outputs/lytro", "Where 01.png to 20.png and triple-01.png onward go.")
    model: str = option("paper", "paper, plus or a run folder.")
    data: str = option("lytro", "A data set by name, or a folder with a/ and b/.")
    overwrite: bool = option(False, "Replace files that are not earlier results.")


def fuse_lytro(flags: Options, arguments: list[str]) -> None:
    if arguments:
        raise FusionError(f"{arguments[0]}: is not a flag")
    label = runtime.load("msgan", flags.model).label
    samples = datasets.load(flags.data, "test", ("a", "b"))
    outputs = {sample.id: Path(flags.output_dir, f"{sample.id}.png") for sample in samples}
    for sample in samples:
        path = outputs[sample.id]
        is_ours = images.is_ours(path)
        files.check_output(path, sample.paths.values(), flags.overwrite or is_ours)

    def fuse(sample: datasets.Sample) -> dict[str, float] | None:
        frames = sample.read(*sorted(sample.paths.keys() - {"truth"}))
        fused = fuse_stack(frames, flags.model, align=False)
        images.write(outputs[sample.id], fused)
        return metrics.score(frames[0], frames[1], fused, "focus") if len(frames) == 2 else None

    scores = [
        x
        for x in parallel.progress(parallel.ordered_map(fuse, samples), "set", total=len(samples))
        if x
    ]
    rows = [{"method": label, "source": "measured", "pairs": len(scores)} | metrics.mean(scores)]
    if flags.data == "lytro":
        rows.append({"method": "MsGAN", "source": "the paper's Table 2", "pairs": 20} | REPORTED)
    print(text_tables.as_table(rows), end="")


if __name__ == "__main__":
    entry.run(Options, fuse_lytro, __doc__)
