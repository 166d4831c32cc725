"""The flags of `python -m experiments.baselines.train`."""

from dataclasses import dataclass
from typing import ClassVar

from common.cli.options import option
from common.training import settings
from experiments.baselines import registry

MULTIPLE = 16  # Every one of these networks takes sides that are multiples of this.


@dataclass(frozen=True, kw_only=True)
class Settings(settings.Settings):
    family = "experiments.baselines"
    recipes: ClassVar = {x.name: x.module for x in registry.LEARNED.values()}

    model: str = option("densefuse", "The baseline to train.", list(recipes))
    data: tuple[str, ...] = option(("tno",), "Data sets by name, or folders.")
    patch_stride: int = option(14, "Pixels between infrared patches.", minimum=1)
    linear: bool = option(False, "FusionGAN and GANMcC: leave the last tanh out when fusing.")
