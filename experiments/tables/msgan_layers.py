"""MsGAN's Table 1, read off the finest level's networks as `msgan_paper.flags` builds them."""

import itertools
from collections.abc import Iterator
from typing import Any

import pandas as pd

from common.training import backend
from experiments.tables import intervals


def _convolutions(network: Any, prefix: str) -> Iterator[list[str]]:
    """A model's own convolutions in order. A stage begins at each stride and at the output."""
    reader = {id(x.input): x for x in network.operations if not isinstance(x.input, list)}
    stage = 0
    for layer in (x for x in network.layers if hasattr(x, "kernel_size")):
        size, stride, kind = layer.kernel_size[0], layer.strides[0], type(layer).__name__
        after = reader[id(layer.output)]
        is_normalised = hasattr(after, "moving_mean")
        activation = type(reader[id(after.output)] if is_normalised else after).__name__
        stage += not stage or stride > 1 or not is_normalised
        numbers = layer.input.shape[-1], layer.filters, size, stride, (size - stride) // 2
        yield [
            f"{prefix}_{stage}",
            f"Conv{'T' * ('Transpose' in kind)}({','.join(map(str, numbers))})",
            "BatchNorm2d" if is_normalised else "-",
            activation.replace("LeakyReLU", "Leaky ReLU"),
        ]


def table() -> pd.DataFrame:
    backend.start_keras("tensorflow")
    from msgan.paper import networks
    from msgan.settings import Settings

    width, stages = Settings.width, networks.depths(Settings.levels)[0]
    generator = networks.generator(width, stages, Settings.output)
    encoder, critic = (
        next(layer for layer in network.layers if hasattr(layer, "layers"))
        for network in (generator, networks.discriminator(width, stages))
    )
    rows = [*_convolutions(encoder, "En"), ["FF", "Concat(f1,f2)", "-", "-"]]
    for row, same in itertools.groupby(_convolutions(generator, "De")):
        count = len(list(same))  # Parallel branches.
        rows.append([row[0], row[1] + f"*{count}" * (count > 1), *row[2:]])
    paper = pd.read_csv(intervals.REPORTED / "msgan_table1.csv")
    built = pd.DataFrame([*rows, *_convolutions(critic, "D")], columns=paper.columns)
    return built.join(paper.drop(columns="layer"), rsuffix="_paper")
