"""The flags of `python -m mjgan.train`. The defaults are the paper's values (section 4.1.2)."""

from dataclasses import dataclass
from typing import Any, ClassVar

from common.cli.options import option
from common.training import settings


@dataclass(frozen=True, kw_only=True)
class Settings(settings.Settings):
    family = "mjgan"
    recipes: ClassVar = {"paper": "mjgan.paper.training", "plus": "mjgan.plus.training"}

    data: tuple[str, ...] = option(("tno",), "Data sets by name, or folders with ir/ and vis/.")
    transform: str = option("", "A rig's saved transform, for pairs that are not registered.")
    width: int = option(16, "Channels in the generator's encoder layers.", minimum=1)

    # The rest are `paper`'s alone.
    patch_stride: int = option(12, "Pixels between patches.", minimum=1)
    mfe: bool = option(True, "Leave out multi-scale feature extraction (Table 6).")
    jaf: bool = option(True, "Concatenate in place of joint attention fusion (Table 6).")
    head_start: int = option(3, "Steps that the discriminators take before the game.", minimum=0)
    content_weight: float = option(1.0, "Lambda 1 of Eq. 15.", minimum=0)
    ssim_weight: float = option(0.35, "Lambda 2 of Eq. 15.", minimum=0)
    adversarial_weight: float = option(1.0, "Lambda 3 of Eq. 15.", minimum=0)
    ir_intensity: float = option(1.0, "Epsilon 1 of Eq. 16.", minimum=0)
    visible_intensity: float = option(0.3, "Epsilon 2 of Eq. 16.", minimum=0)
    ir_gradient: float = option(3.0, "Epsilon 3 of Eq. 16.", minimum=0)
    visible_gradient: float = option(5.0, "Epsilon 4 of Eq. 16.", minimum=0)
    visible_ssim: float = option(1.8, "Eta of Eq. 17.", minimum=0)
    norm: str = option(
        "mean_square",
        "The 2-norm of Eq. 16: of each patch, the same per pixel (rms), or the square of that.",
        ["euclidean", "rms", "mean_square"],
    )
    gradient: str = option("sobel", "The operator of Eq. 16.", ["laplacian", "sobel"])
    judged: str = option(
        "fused",
        "What the generator shows the discriminators: the fused image (Eq. 18), or its "
        "difference from the other source (Eqs. 19-20).",
        ["fused", "difference"],
    )
    contribution: str = option(
        "absolute",
        "What the discriminators learn to call fake: the differences of Eqs. 19-20 as printed, "
        "the same with their sign, or the whole fused image, as the predecessors have it.",
        ["absolute", "signed", "whole"],
    )
    zero_difference: str = option(
        "black",
        "How a discriminator sees a difference of nothing: black, as in a subtraction of pictures, "
        "or grey, as in one of values in [-1, 1].",
        ["black", "grey"],
    )
    critic_batches: str = option(
        "apart",
        "Whether a discriminator takes real and fake apart, or together in one batch, where batch "
        "norm cannot hide a difference in contrast.",
        ["apart", "together"],
    )
    critic_statistics: str = option(
        "batch",
        "What the discriminators' batch norm uses while the generator learns. A batch's own "
        "statistics cancel any change that the generator makes to all its patches.",
        ["batch", "running"],
    )
    unit_norm: bool = option(
        False, "Hold the discriminators' last layer at length 1, as the predecessors' code does."
    )
    statistics: str = option(
        "training",
        "What batch norm uses when fusing: each image's own statistics, or those from training.",
        ["image", "training"],
    )
    pad_edges: bool = option(
        False, "When fusing, repeat the sources' edges outwards, as the predecessors' code does."
    )
    stretch: bool = option(True, "Leave results as they are, not stretched from black to white.")

    def speed_up(self) -> str:
        return {"paper": "mixed_bfloat16", "plus": "xla"}[self.model]

    def tuning(self) -> dict[str, Any]:
        small = {"batch_size": 8, "patch_size": 48} if self.model == "paper" else {}
        return super().tuning() | {"transform": ""} | small
