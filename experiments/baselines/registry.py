"""Every rival and ablation that the tables have a row for, in the papers' order."""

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


class Ablation(NamedTuple):
    row: str
    family: str
    name: str  # Of its flag file and its folder of weights.
    switches: tuple[str, ...]  # What makes it from the paper's own flag file.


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
        Ablation("without MFE", "mjgan", "mjgan_without_mfe", ("--nomfe",)),
        Ablation("without JAF", "mjgan", "mjgan_without_jaf", ("--nojaf",)),
        Ablation("without both", "mjgan", "mjgan_without_both", ("--nomfe", "--nojaf")),
        Ablation("complete", "mjgan", "mjgan_complete", ()),
        Ablation("MsCNN", "msgan", "mscnn_short", ("--adversarial_weight=0",)),
    )
}
CLASSICAL = {row: x for row, x in BASELINES.items() if not x.is_learned}
LEARNED = {row: x for row, x in BASELINES.items() if x.is_learned}
# From a row to its folder in experiments/weights/.
WEIGHTS = {row: x.name for rows in (LEARNED, ABLATIONS) for row, x in rows.items()}


def rows(family: str, among: dict[str, Baseline] | dict[str, Ablation]) -> tuple[str, ...]:
    return tuple(row for row, x in among.items() if x.family == family)
