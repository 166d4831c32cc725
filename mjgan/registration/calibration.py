"""Decides what to believe of a pair's geometry: a search, the camera's word, or nothing."""

import dataclasses
from collections.abc import Iterable, Sequence

import numpy as np

from common import pixels
from common.errors import FusionError
from common.frame import Frame
from mjgan.registration import search
from mjgan.registration.pyramid import Pair, Pyramid
from mjgan.registration.search import Fit
from mjgan.registration.transform import WAYS_ON, Transform, same_shape
from mjgan.thermal import intake, levels

# Evidence, in deviations of chance. The best fit of unrelated training frames has about 5.
LIKELY, SURE, BEYOND_DOUBT = 6.4, 9.0, 11.0
_RIVALS, _LEADS = (6, 10, 40), (0.8, 2.5, 4)  # Another place's evidence, and the lead it asks.
_NOTHING, _SLIGHT, _CLOSE = 0.0008, 0.02, 0.035  # Mean movements, as shares of the width.
_SIMILAR_GAIN, _BENT_GAIN = 2.0, 4.5  # How many times the support a slight move must bring.
_FEW_EDGES, _MANY_EDGES, _HINT = 0.03, 0.07, 4.0
_MIN_SIDE, _MOST_OBLONG = 24, 5

Frames = Iterable[tuple[np.ndarray | Frame, np.ndarray | Frame]]


def _thermal(ir: Frame) -> Pyramid:
    """One hot thing can leave the rest faint, but no less clear, so the rest sets the contrast."""
    shown = levels.to_display(ir)
    low, high = np.percentile(pixels.sample(shown)[::3, ::3], (20, 80))
    return Pyramid(shown, float(np.clip(2 * (high - low), 0.002, 0.25)))


def prepare(frames: Frames, name: str, start: Transform | None = None) -> list[Pair]:
    """The pairs of one rig, as the search takes them."""
    pairs, sizes = [], start
    for first, second in frames:
        visible = Frame.of(second, "visible")
        ir = intake.accept(Frame.of(first, name), visible, start.ir_size if start else None)
        sizes = sizes or Transform(np.eye(3), pixels.size(ir.pixels), pixels.size(visible.pixels))
        sizes.check(ir.pixels, visible.pixels, name)
        photograph = Pyramid(pixels.grey(visible.without_highlights()), visible.white)
        pairs.append(Pair(_thermal(ir), photograph))
    if not pairs:
        raise FusionError(f"{name}: has no frames")
    return pairs


def _can_be_searched(pair: Pair) -> bool:
    sizes = pair.ir.size, pair.visible.size
    return all(min(size) >= max(_MIN_SIDE, max(size) / _MOST_OBLONG) for size in sizes)


def _stands_alone(fit: Fit) -> bool:
    """Where a scene repeats, wrong places have true evidence too, so the lead must be more."""
    return bool(fit.evidence - fit.rival >= np.interp(fit.rival, _RIVALS, _LEADS))


def _effort(cautious: bool) -> int:
    """How many of the spans to try. The last takes too long for every pair that is fused."""
    return 2 if cautious else 3


def _anywhere(pairs: Sequence[Pair], needed: float, effort: int) -> Fit | None:
    """The more places are tried, the better chance does, so the later spans need more."""
    for spans in (search.LEVEL, search.TILTED, search.TURNED)[:effort]:
        fit = search.anywhere(pairs, spans)
        if fit.evidence >= needed and _stands_alone(fit):
            return fit
        needed = max(needed, SURE, fit.evidence + _LEADS[1])
    return None


def _from_start(pairs: Sequence[Pair], start: Transform, cautious: bool) -> Transform:
    near = search.near(pairs, start)
    # A digital zoom or a crop can put a camera's word far out.
    fit = near if near.evidence >= LIKELY else _anywhere(pairs, SURE, _effort(cautious))
    return search.polished(pairs, fit).transform if fit else start


def _is_hint_enough(pairs: Sequence[Pair], hint: float) -> bool:
    """Frames full of edges must show that some of them meet. The fewer, the less is asked."""
    edginess = max(pair.edginess for pair in pairs)
    return bool(max(hint, 0) >= np.interp(edginess, (_FEW_EDGES, _MANY_EDGES), (0, _HINT)))


def _assumed(plain: Transform) -> Transform:
    return dataclasses.replace(plain, is_assumed=True)


def _from_plain(pairs: Sequence[Pair], plain: Transform, cautious: bool) -> Transform | None:
    unmoved, similar, bent = search.gains(pairs, plain)
    # A slight move may only trade one depth's parallax for another's, so it must gain much.
    is_better = similar > _SIMILAR_GAIN * unmoved or bent > _BENT_GAIN * unmoved
    if cautious and not is_better and similar >= BEYOND_DOUBT:
        return plain
    fit = search.near(pairs, plain)
    move, is_one_size = fit.transform.distance(plain), plain.ir_size == plain.visible_size
    if fit.evidence < (LIKELY if move < _SLIGHT else BEYOND_DOUBT):
        hint = search.hint(pairs, plain)
        # Chance seldom puts even a poor best fit just where the frames already lie.
        is_hinted = hint >= _HINT or similar >= LIKELY or (move < _CLOSE and fit.evidence > _HINT)
        # Frames that may well be in register are not to be moved on a chance match.
        needed = max(SURE if is_hinted else LIKELY + is_one_size, fit.evidence)
        fit = _anywhere(pairs, needed, _effort(cautious) if fit.evidence < LIKELY else 1) or fit
        if fit.evidence < max(LIKELY, hint + _LEADS[0]):
            is_kept = is_one_size or is_hinted or _is_hint_enough(pairs, hint)
            return _assumed(plain) if is_kept else None
        move = fit.transform.distance(plain)
    is_worth_it = move >= _SLIGHT or not cautious or (is_better and fit.evidence >= SURE)
    return search.polished(pairs, fit).transform if is_worth_it and move >= _NOTHING else plain


def decide(
    pairs: Sequence[Pair], cautious: bool = True, start: Transform | None = None
) -> Transform | None:
    """As `calibrate`, for pairs that are prepared already. None is a refusal."""
    sizes = pairs[0].ir.size, pairs[0].visible.size
    plain = Transform.plain(*sizes) if same_shape(*sizes) else None
    if not _can_be_searched(pairs[0]):
        return start or (plain and _assumed(plain))
    if start:
        return _from_start(pairs, start, cautious)
    if plain:
        return _from_plain(pairs, plain, cautious)
    fit = _anywhere(pairs, LIKELY, _effort(cautious))
    return search.polished(pairs, fit).transform if fit else None


def calibrate(
    frames: Frames, name: str = "ir", cautious: bool = True, start: Transform | None = None
) -> Transform:
    """The transform that the pairs of one rig support together, or else a `FusionError`.

    If `cautious`, frames that are nearly in register are left so. If not, small corrections are
    made too, and time is taken to try the infrared frame every way round.
    """
    if found := decide(prepare(frames, name, start), cautious, start):
        return found
    raise FusionError(
        f"{name}: could not be registered: its edges match no one part of the visible frame, so "
        f"the two may show different scenes; if they show the same, {WAYS_ON}"
    )


def register(
    ir: np.ndarray | Frame,
    visible: np.ndarray | Frame,
    start: Transform | None = None,
    name: str = "ir",
) -> Transform:
    """The transform for one pair: pass it to `fuse_pair`, or use its `apply` and `save`.

    `start` is what the camera says of its own geometry. If the pictures neither confirm nor
    correct it, that very object is returned.
    """
    return calibrate([(ir, visible)], name, start=start)
