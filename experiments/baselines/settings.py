"""The flags of `python -m experiments.baselines.train`."""

from dataclasses import dataclass

from common.cli.options import option
from common.training import settings

INFRARED = ("densefuse", "csf", "dualbranch", "fusiongan", "ganmcc")
FOCUS = ("ecnn", "ifcnn")
MULTIPLE = 16  # Every one of these networks takes sides that are multiples of this.


@dataclass(frozen=True, kw_only=True)
class Settings(settings.Settings):
    family = "experiments.baselines"

    model: str = option("densefuse", "The baseline to train.", [*INFRARED, *FOCUS])
    data: tuple[str, ...] = option(("tno",), "Data sets by name, or folders.")
    patch_stride: int = option(14, "Pixels between infrared patches.", least=1)
