"""Finds where an infrared frame lies, from coarse to fine, and how strong the evidence is."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from common import parallel
from mjgan.registration import sweep
from mjgan.registration.blocks import BlockCorrelation
from mjgan.registration.fitting import Form
from mjgan.registration.pyramid import Pair
from mjgan.registration.sweep import Span
from mjgan.registration.transform import Transform

COARSE, MIDDLE, FINE = (64, 8, 8), (128, 16, 8), (256, 16, 6)  # Width, block and reach.
_NEAR_SHIFT, _NEAR_SCALE, _NEAR_ROLL = 10, 0.12, np.radians(4)  # The shift is in coarse pixels.
# Cameras in one housing; two held side by side; and one that is mounted or held any way round.
LEVEL = [Span(0.8, 4.5, (-3, 0, 3))]
TILTED = [Span(0.8, 1.6, [sign * roll for roll in (7, 11, 15, 19) for sign in (-1, 1)])]
TURNED = [Span(0.7, 1.6, range(turn - 44, turn + 45, 4)) for turn in (0, 90, 180, 270)] + [
    Span(1.6, 4.5, (turn - 3, turn, turn + 3)) for turn in (90, 180, 270)
]
_PROPOSALS, _FINALISTS = 12, 3
_RUNAWAY = 1.8  # With so many times the next one's evidence, a place needs no comparing.
_SWEPT_PAIRS = 4
_ELSEWHERE = 0.1  # Of the infrared frame's width.
_WORTH = 0.8, 0.025  # What each further parameter must add: in deviations, and as a share.
_FIRM = 9.0  # With less support than this, a richer form would only follow the noise.


class Fit(NamedTuple):
    transform: Transform
    evidence: float  # In deviations of what chance gives at one place.
    form: Form = Form.SIMILAR
    radial: bool = False
    rival: float = 0.0  # The evidence for the best fit elsewhere.
    credit: float = 0.0  # The part of the evidence that the sweep gave.


def spread(pairs: Sequence[Pair], most: int) -> Sequence[Pair]:
    return pairs[:: math.ceil(len(pairs) / most)]


def _placed(pairs: Sequence[Pair], proposal: sweep.Proposal) -> Fit:
    """The similarity close to a proposal, weighed quickly."""
    blocks = BlockCorrelation(pairs, proposal.transform, *MIDDLE)
    drift = blocks.search(np.linspace(-0.03, 0.03, 3), np.linspace(-0.025, 0.025, 3), 3)
    drift = blocks.climb(drift, Form.SIMILAR, False, 0.5)
    # Where only broad shapes are shared, standing out in the sweep is most of the evidence.
    credit = min(4 * (proposal.standing - 1.1), 3)
    transform = blocks.corrected(drift, Form.SIMILAR, False)
    return Fit(transform, blocks.support(drift) + credit, credit=credit)


def _bent(blocks: BlockCorrelation, fit: Fit) -> tuple[Fit, np.ndarray]:
    """The fit improved, in a richer form where that earns its parameters; and its drift."""
    simple = blocks.climb(blocks.still, fit.form, fit.radial, 1)
    price = max(_WORTH[0], _WORTH[1] * blocks.support(simple))
    forms = [(x, radial) for x in Form if x >= fit.form for radial in sorted({fit.radial, True})]
    tried: list[tuple[float, Form, bool, np.ndarray]] = []
    for form, radial in forms if blocks.support(simple) > _FIRM else forms[:1]:
        drift = blocks.climb(simple, form, radial, 1) if tried else simple
        tried.append((blocks.support(drift) - price * (form + radial), form, radial, drift))
    _, form, radial, drift = max(tried, key=lambda x: x[0])
    return Fit(blocks.corrected(drift, form, radial), blocks.support(drift), form, radial), drift


def _weighed(pairs: Sequence[Pair], fit: Fit) -> Fit:
    """A chance match at one size seldom holds at another, so the evidence is their mean."""
    middle, credit = BlockCorrelation(pairs, fit.transform, *MIDDLE), fit.credit
    fit, drift = _bent(middle, fit)
    coarse = BlockCorrelation(pairs, fit.transform, *COARSE)
    evidence = [coarse.support(coarse.still), fit.evidence, middle.prominence(drift)]
    fit, _ = _bent(BlockCorrelation(pairs, fit.transform, *FINE), fit)
    return fit._replace(evidence=float(np.mean([*evidence, fit.evidence])) + credit, credit=credit)


def near(pairs: Sequence[Pair], start: Transform) -> Fit:
    """The best fit that a camera's own geometry, or two cameras side by side, could be out by."""
    blocks = BlockCorrelation(pairs, start, *COARSE[:2], _NEAR_SHIFT + 6)
    scales, rolls = np.linspace(-1, 1, 9) * _NEAR_SCALE, np.linspace(-1, 1, 5) * _NEAR_ROLL
    drift = blocks.climb(blocks.search(scales, rolls, _NEAR_SHIFT), Form.SIMILAR, False, 0.5)
    return _weighed(pairs, Fit(blocks.corrected(drift, Form.SIMILAR, False), 0))


def anywhere(pairs: Sequence[Pair], spans: Sequence[Span]) -> Fit:
    """The best fit at any place, and at those zooms and rolls."""
    some = spread(pairs, _SWEPT_PAIRS)
    placed = parallel.ordered_map(
        lambda x: _placed(some, x), sweep.proposals(some, spans, _PROPOSALS)
    )
    finalists: list[Fit] = []
    for fit in sorted(placed, key=lambda x: -x.evidence):
        if finalists and finalists[0].evidence > _RUNAWAY * fit.evidence:
            break
        if all(fit.transform.distance(x.transform) > _ELSEWHERE for x in finalists):
            finalists.append(fit)
    weighed = parallel.ordered_map(lambda x: _weighed(pairs, x), finalists[:_FINALISTS])
    best, *others = sorted(weighed, key=lambda x: -x.evidence)
    # Between places that truly match, as in a row of windows, broad shapes must not decide.
    rivals = [
        x.evidence + (best.credit - x.credit) * (x.evidence - x.credit > _FIRM)
        for x in others
        if x.transform.distance(best.transform) > _ELSEWHERE
    ]
    return best._replace(rival=max(rivals, default=0))


def polished(pairs: Sequence[Pair], fit: Fit) -> Fit:
    """A curved fit is found a step at a time: its corners come within reach as it improves."""
    if fit.radial or fit.form > Form.SIMILAR:
        better, _ = _bent(BlockCorrelation(pairs, fit.transform, *FINE), fit)
        return better._replace(evidence=fit.evidence, rival=fit.rival)
    return fit


def gains(pairs: Sequence[Pair], transform: Transform) -> tuple[float, float, float]:
    """The support for a transform as it is, for a similarity close by, and for any form."""
    blocks = BlockCorrelation(pairs, transform, *FINE)
    similar = blocks.climb(blocks.still, Form.SIMILAR, False, 2)
    bent = blocks.climb(similar, Form.PERSPECTIVE, True, 1)
    return blocks.support(blocks.still), blocks.support(similar), blocks.support(bent)


def hint(pairs: Sequence[Pair], transform: Transform) -> float:
    """The support within a pixel or two of a transform. So few tries leave little to chance."""
    found = []
    for stage in (COARSE, MIDDLE):
        blocks = BlockCorrelation(pairs, transform, *stage)
        found.append(blocks.support(blocks.search(np.zeros(1), np.zeros(1), 1)))
    return float(np.mean(found))
