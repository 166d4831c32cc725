"""Every metric, once: how it is computed, what it needs, which way is better, and whose it is."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

from common.errors import FusionError
from common.metrics import (
    contrast,
    edge_information,
    edges,
    evaluators,
    fidelity,
    information,
    phase,
    statistics,
    structure,
    visible_error,
    weighted_structure,
)

# "channels" scores R, G and B apart, and averages. "video grey" has the shorter weights of BT.601.
View = Literal["grey", "video grey", "channels", "whole"]


class Metric(NamedTuple):
    function: Callable[..., float]
    group: str
    citation: str
    view: View = "grey"
    min_side: int = 1  # In pixels. A smaller image scores NaN.
    sources: int = 2  # How many it compares the result with; a truth counts as one.
    higher_is_better: bool = True

    @property
    def needs_truth(self) -> bool:
        return self.group == "truth"

    @property
    def is_for_infrared(self) -> bool:
        return self.group not in ("focus", "more_focus", "truth")


_CC, _SCD = "Deshmukh and Bhosale 2010", "Aslantas and Bendes 2015"
_PIELLA, _SHEIKH = "Piella and Heijmans 2003", "Sheikh and Bovik 2006"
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
    "AG": Metric(statistics.average_gradient, "more_ir", "Cui et al. 2015", min_side=2, sources=0),
    "Nabf": Metric(
        edges.artefacts, "more_ir", "Shreyamsha Kumar 2013", min_side=2, higher_is_better=False
    ),
    "FMI": Metric(
        edge_information.feature_information, "more_ir", "Haghighat and Razian 2014", min_side=3
    ),
    "Q_Y": Metric(weighted_structure.yang, "more_focus", "Yang et al. 2008", min_side=7),
    "Q_W": Metric(weighted_structure.piella, "more_focus", _PIELLA, min_side=8),
    "Q_E": Metric(weighted_structure.piella_with_edges, "more_focus", _PIELLA, min_side=8),
    "Q_CV": Metric(
        visible_error.visible_error, "more_focus", "Chen and Varshney 2007", higher_is_better=False
    ),
    "PSNR": Metric(structure.peak_signal_to_noise, "truth", "Wang et al. 2004", "whole", sources=1),
    "SSIM": Metric(structure.ssim, "truth", "Wang et al. 2004", "channels", 11, sources=1),
}


def _like(name: str, function: Callable[..., float], **changes: Any) -> Metric:
    """An evaluator's own form of a metric, which compares the result with both sources."""
    sources = 2 if METRICS[name].sources else 0
    return METRICS[name]._replace(function=function, sources=sources, **changes)


_SHARED = {name: METRICS[name] for name in ("EN", "SD", "SF", "CC", "SCD")}
_CDDFUSE = _SHARED | {
    "AG": METRICS["AG"],
    "MI": _like("MI", evaluators.cddfuse_information),
    "VIFF": _like("VIF", evaluators.cddfuse_vif, citation=_SHEIKH),
    "Qabf": _like("Qabf", edges.cddfuse_gradient_preservation, citation=METRICS["Q_G"].citation),
    "SSIM": _like("SSIM", evaluators.cddfuse_ssim, min_side=7),
    "PSNR": _like("PSNR", evaluators.cddfuse_psnr),
    "MSE": _like("PSNR", evaluators.mean_squared_error, higher_is_better=False),
}
_TANG = _SHARED | {
    "AG": _like("AG", evaluators.tang_gradient),
    "PSNR": _like("PSNR", evaluators.tang_psnr),
    "SSIM": _like("SSIM", evaluators.tang_ssim, min_side=1),
    "MS_SSIM": METRICS["MSSIM"],
    "VIF": _like("VIF", evaluators.tang_vif, citation=_SHEIKH),
    "Nabf": METRICS["Nabf"],
    "FMI_pixel": METRICS["FMI"],
}
# An evaluator's names clash with ours, so in full they begin with its own.
EVERY = (
    METRICS
    | {f"cddfuse.{n}": x._replace(group="cddfuse", view="video grey") for n, x in _CDDFUSE.items()}
    | {f"tang.{n}": x._replace(group="tang", view="grey") for n, x in _TANG.items()}
)
GROUPS = {
    group: tuple(name for name, metric in EVERY.items() if metric.group == group)
    for group in ("ir", "focus", "more_ir", "more_focus", "cddfuse", "tang")
} | {"all": tuple(name for name, metric in METRICS.items() if not metric.needs_truth)}


def resolve(names: str | Iterable[str]) -> list[str]:
    """Metrics' full names from names and groups, given in a list or between commas."""
    asked = [name.strip() for name in (names.split(",") if isinstance(names, str) else names)]
    found = [metric for name in asked for metric in GROUPS.get(name, (name,))]
    if unknown := [name for name in found if name not in EVERY]:
        raise FusionError(f"{unknown[0]}: no such metric; choose from {' '.join(GROUPS | METRICS)}")
    return list(dict.fromkeys(found))


def labels(names: Sequence[str]) -> list[str]:
    """What scores are shown as: by an evaluator's own names, if they are all from that one."""
    parts = [name.rpartition(".") for name in names]
    return [own for *_, own in parts] if len({x[0] for x in parts}) == 1 else list(names)


def directions(names: str | Iterable[str]) -> dict[str, bool]:
    """By label, whether higher is better."""
    full = resolve(names)
    return {label: EVERY[x].higher_is_better for label, x in zip(labels(full), full, strict=True)}


def evaluator_notes(names: str | Iterable[str]) -> list[str]:
    """For under a table, whose column names alone would mislead."""
    used = dict.fromkeys(name.partition(".")[0] for name in resolve(names) if "." in name)
    return [f"Scored as by the {evaluator} evaluator." for evaluator in used]
