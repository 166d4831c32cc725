"""The tables of scores: their rows, data and metrics."""

import itertools
from typing import NamedTuple

from common.metrics.registry import EVERY, resolve
from experiments.baselines import registry


class Part(NamedTuple):
    data: str
    metrics: str
    border: int = 0  # Pixels on each side that are not scored.

    @property
    def needs_truth(self) -> bool:
        return any(EVERY[name].needs_truth for name in resolve(self.metrics))


class Table(NamedTuple):
    family: str
    title: str
    rows: tuple[str, ...]  # Before our own models.
    parts: tuple[Part, ...]
    models: tuple[str, ...] = ("paper", "plus")
    seeds: int = 1  # Runs for each row.


NETWORKS = registry.rows("mjgan", registry.LEARNED)
INFRARED = (*registry.rows("mjgan", registry.BASELINES), "average", "average, stretched")
ABLATIONS = ("without discriminators", *registry.rows("mjgan", registry.ABLATIONS))
FOCUS = (
    *registry.rows("msgan", registry.BASELINES),
    "average",
    *registry.rows("msgan", registry.ABLATIONS),
)
_SETS = {
    "tno": "TNO",
    "osu": "OSU",
    "roadscene": "RoadScene",
    "msrs_day": "MSRS by day",
    "msrs_night": "MSRS by night",
}

SCORED = {
    **{
        f"mjgan_table{n}": Table(
            "mjgan", f"MJ-GAN, Table {n}: {title}", (*INFRARED, "literal"), (Part(data, "ir"),)
        )
        for n, (data, title) in enumerate(_SETS.items(), 1)
    },
    "mjgan_table6": Table(
        "mjgan", "MJ-GAN, Table 6: ablations on TNO", ABLATIONS, (Part("tno", "ir"),), (), seeds=3
    ),
    "msgan_table2": Table(
        "msgan",
        "MsGAN, Table 2: Lytro, with PSNR and SSIM on the synthetic test split",
        FOCUS,
        (Part("lytro", "focus,Qabf"), Part("synthetic", "PSNR,SSIM")),
    ),
    "msgan_trials": Table(
        "msgan",
        "MsGAN on Lytro, by the adversarial weight and the last layer",
        registry.rows("msgan", registry.TRIALS),
        (Part("lytro", "focus,Qabf"),),
        (),
    ),
    "mffw": Table("msgan", "MFFW", ("average",), (Part("mffw", "focus,Qabf"),)),
    # Its sources were blurred with black beyond the frame.
    "mfi_whu": Table("msgan", "MFI-WHU", ("average",), (Part("mfi_whu", "PSNR,SSIM", 8),)),
}
# The lists that recent papers report on. They are built only when named.
LISTS = {
    data: Table("mjgan", title, INFRARED, (Part(data, "cddfuse"),))
    for data, title in {
        "tno_cddfuse": "TNO, CDDFuse's list",
        "roadscene_cddfuse": "RoadScene, CDDFuse's list",
        "msrs": "MSRS, the official test part",
    }.items()
}
TIMED = Table("mjgan", "MJ-GAN, Table 7: seconds for a pair, and parameters", NETWORKS, ())
NAMES = sorted([*SCORED, "mjgan_table7", "msgan_table1"], key=lambda x: ("table" not in x, x))


def recorded() -> dict[str, tuple[str, list[Part]]]:
    """By name, the runs that keep no weights, each with its family and what it is scored on."""
    found: dict[str, tuple[str, list[Part]]] = {}
    for table in SCORED.values():
        for row, seed in itertools.product(table.rows, range(table.seeds)):
            if registry.is_recorded(row, seed):
                _, parts = found.setdefault(registry.run_name(row, seed), (table.family, []))
                parts += table.parts
    return found
