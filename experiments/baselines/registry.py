"""Every rival, ablation and trial that the tables have a row for, in the papers' order."""

from typing import NamedTuple


class Baseline(NamedTuple):
    row: str
    family: str  # The job: mjgan for infrared, msgan for focus.
    name: str  # Of its module. If it is learned, also of its flag file and its folder of weights.
    is_learned: bool = False

    @property
    def module(self) -> str:
        return (
            f"experiments.baselines.{'infrared' if self.family == 'mjgan' else 'focus'}.{self.name}"
        )


class Variant(NamedTuple):
    """One of the papers' models, trained another way."""

    row: str
    family: str
    name: str  # Of its flag file, and of its folder of weights or its record.


BASELINES = {
    x.row: x
    for x in (
        Baseline("MSVD", "mjgan", "msvd"),
        Baseline("DCHWT", "mjgan", "dchwt"),
        Baseline("MWGF", "mjgan", "mwgf"),
        Baseline("CSR", "mjgan", "csr"),
        Baseline("DenseFuse", "mjgan", "densefuse", is_learned=True),
        Baseline("CSF", "mjgan", "csf", is_learned=True),
        Baseline("Dualbranch", "mjgan", "dualbranch", is_learned=True),
        Baseline("FusionGAN", "mjgan", "fusiongan", is_learned=True),
        Baseline("GANMcC", "mjgan", "ganmcc", is_learned=True),
        Baseline("DWT", "msgan", "dwt"),
        Baseline("NSCT", "msgan", "nsct"),
        Baseline("MST-SR", "msgan", "mst_sr"),
        Baseline("ECNN", "msgan", "ecnn", is_learned=True),
        Baseline("IFCNN", "msgan", "ifcnn", is_learned=True),
    )
}
ABLATIONS = {
    x.row: x
    for x in (
        Variant("without MFE", "mjgan", "mjgan_without_mfe"),
        Variant("without JAF", "mjgan", "mjgan_without_jaf"),
        Variant("without both", "mjgan", "mjgan_without_both"),
        Variant("complete", "mjgan", "mjgan_complete"),
        Variant("MsCNN", "msgan", "mscnn_short"),
    )
}
# These keep no weights: see experiments/tables/records.py.
TRIALS = {
    x.row: x
    for x in (
        Variant("literal", "mjgan", "mjgan_literal"),
        Variant("without discriminators", "mjgan", "mjgan_without_discriminators"),
        Variant("weight 0", "msgan", "msgan_weight_0"),
        Variant("weight 0.001", "msgan", "msgan_weight_0.001"),
        Variant("weight 0.01", "msgan", "msgan_weight_0.01"),
        Variant("weight 0.1", "msgan", "msgan_weight_0.1"),
        Variant("literal layer", "msgan", "msgan_literal_layer"),
    )
}
CLASSICAL = {row: x for row, x in BASELINES.items() if not x.is_learned}
LEARNED = {row: x for row, x in BASELINES.items() if x.is_learned}
# From a row to its folder in experiments/weights/.
WEIGHTS = {row: x.name for rows in (LEARNED, ABLATIONS) for row, x in rows.items()}
FLAG_FILES = WEIGHTS | {row: x.name for row, x in TRIALS.items()}


def run_name(row: str, seed: int = 0) -> str:
    return FLAG_FILES[row] + f"_seed{seed}" * bool(seed)


def is_recorded(row: str, seed: int = 0) -> bool:
    """Whether the repository holds that run's scores in place of its weights."""
    return row in TRIALS or seed > 0


def rows(family: str, among: dict[str, Baseline] | dict[str, Variant]) -> tuple[str, ...]:
    return tuple(row for row, x in among.items() if x.family == family)
