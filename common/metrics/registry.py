"""Every metric, once: how it is computed, what it needs, which way is better, and whose it is."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from common.errors import FusionError
from common.metrics import contrast, edges, fidelity, information, phase, statistics, structure

View = Literal["grey", "channels", "whole"]  # "channels": score R, G and B apart, and average.


class Metric(NamedTuple):
    function: Callable[..., float]
    group: Literal["ir", "focus", "truth"]
    citation: str
    view: View = "grey"
    min_side: int = 1  # In pixels. A smaller image scores NaN.
    sources: int = 2  # How many it compares the result with; a truth counts as one.
    higher_is_better: bool = True

    @property
    def needs_truth(self) -> bool:
        return self.group == "truth"


_CC, _SCD = "Deshmukh and Bhosale 2010", "Aslantas and Bendes 2015"
METRICS = {
    "EN": Metric(information.entropy, "ir", "Roberts et al. 2008", sources=0),
    "MI": Metric(information.mutual_information, "ir", "Qu et al. 2002"),
    "MSSIM": Metric(structure.multiscale_similarity, "ir", "Ma, Zeng and Wang 2015", min_side=44),
    "SF": Metric(
        statistics.spatial_frequency, "ir", "Eskicioglu and Fisher 1995", min_side=2, sources=0
    ),
    "SD": Metric(statistics.standard_deviation, "ir", "Rao 1997", sources=0),
    "VIF": Metric(fidelity.vif, "ir", "Han et al. 2013", min_side=41),
    "CC": Metric(statistics.correlation, "ir", _CC),
    "SCD": Metric(statistics.scd, "ir", _SCD),
    "CC_u8": Metric(statistics.correlation_u8, "ir", _CC),
    "SCD_u8": Metric(statistics.scd_u8, "ir", _SCD),
    "Q_MI": Metric(information.normalised_information, "focus", "Hossny et al. 2008", "channels"),
    "Q_TE": Metric(information.tsallis_information, "focus", "Cvejic et al. 2006", "channels"),
    "Q_NCIE": Metric(information.nonlinear_correlation, "focus", "Wang et al. 2008", "channels"),
    "Q_G": Metric(edges.gradient_preservation, "focus", "Xydeas and Petrovic 2000", "channels"),
    "Q_P": Metric(phase.phase_congruency, "focus", "Zhao et al. 2007", "channels", 2),
    "Q_CB": Metric(contrast.contrast_preservation, "focus", "Chen and Blum 2009", "channels"),
    "Qabf": Metric(edges.revised_gradient_preservation, "ir", "Liu et al. 2020"),
    "PSNR": Metric(structure.peak_signal_to_noise, "truth", "Wang et al. 2004", "whole", sources=1),
    "SSIM": Metric(structure.ssim, "truth", "Wang et al. 2004", "channels", 11, sources=1),
}
GROUPS = {
    "ir": tuple(name for name, metric in METRICS.items() if metric.group == "ir"),
    "focus": tuple(name for name, metric in METRICS.items() if metric.group == "focus"),
    "all": tuple(name for name, metric in METRICS.items() if not metric.needs_truth),
}


def resolve(names: str | Iterable[str]) -> list[str]:
    """Metric names from names and groups, given in a list or between commas."""
    asked = [name.strip() for name in (names.split(",") if isinstance(names, str) else names)]
    found = [metric for name in asked for metric in GROUPS.get(name, (name,))]
    if unknown := [name for name in found if name not in METRICS]:
        raise FusionError(f"{unknown[0]}: no such metric; choose from {' '.join(GROUPS | METRICS)}")
    return list(dict.fromkeys(found))
