"""The flags of `python -m msgan.train`. The defaults are the paper's values, or our readings."""

from dataclasses import dataclass
from typing import Any, ClassVar

from common.cli.options import option
from common.training import settings


@dataclass(frozen=True, kw_only=True)
class Settings(settings.Settings):
    family = "msgan"
    recipes: ClassVar = {"paper": "msgan.paper.training", "plus": "msgan.plus.training"}

    data: tuple[str, ...] = option(
        ("segmentation",), "Data sets by name, or folders of sharp photographs."
    )
    batch_size: int = option(128, "Pairs in a step; `plus` adds a stack to each.", minimum=1)
    patch_size: int = option(256, "The side of a training pair, in pixels.", minimum=32)
    epochs: int = option(1000, "Passes over the data.", minimum=1)
    learning_rate: float = option(2e-4, "Adam's rate, for every network.", minimum=0)
    schedule: str = settings.schedule_option("stairs")
    width: int = option(64, "Channels in the first stage; Table 1 has 64.", minimum=1)

    # These two are `plus`'s alone.
    context: bool = option(
        False, "A frame's score sees the rest of its stack, as in the shipped `plus` weights."
    )
    scenes: int = option(
        0, "Examples that `plus` renders and keeps; 0 makes 15 for each photograph.", minimum=0
    )

    # The rest are `paper`'s alone.
    resize: bool = option(True, "Crop pairs to --patch_size, where the paper resizes them.")
    wavelet: str = option("haar", "A discrete wavelet of PyWavelets.")
    levels: int = option(2, "Levels of decomposition.", minimum=1)
    output: str = option(
        "band",
        "What the last tanh stands for: the fused sub-band, or a correction to the sources' mean.",
        ["band", "correction"],
    )
    adversarial_weight: float = option(
        1e-3, "Against L1 at 1. With 0 the model is MsCNN.", minimum=0
    )
    joint_share: float = option(
        0.5, "The share of the steps that train all scales jointly.", minimum=0
    )
    freeze_norm: bool = option(False, "In joint training, keep batch norm's statistics fixed.")
    soften: float = option(
        0.0, "The most blur (sigma) given to a sharp photograph first.", minimum=0
    )
    grain: float = option(0.0, "The most noise (in 8-bit levels) added to each frame.", minimum=0)

    def tuning(self) -> dict[str, Any]:
        return super().tuning() | {"warmup_share": 0, "joint_share": 1, "freeze_norm": True}

    @property
    def multiple(self) -> int:
        """What the `paper` model's halvings divide a side by."""
        return 2 ** max(5, self.levels + 1)
