"""What whole events show: how their slates were filled, and whether their slots compete."""

import math

import numpy as np

from opelint.arrays import Floats, Ints
from opelint.engine.events import Events
from opelint.engine.index import ABSENT, Index, pair
from opelint.engine.profile import Profile
from opelint.engine.sketches import scatter
from opelint.estimate.scale import median_and_mode
from opelint.facts.log import SlateFacts
from opelint.tolerances import PROPENSITY_TOLERANCE

MIN_EXPECTED = 5
"""Of repeats or of rewarded events, before their absence or their pattern means anything. The usual
rule of thumb for counts."""
COPIED_SHARE = 0.95
"""A judgement: nearly all, with room for stray rows."""
SURE_ERRORS = 2.5
"""About the two-sided 1% level."""
STEP_ERRORS = 4
"""A judgement: stricter, for signs that have other causes too."""
IMAGINED_ROWS = 20
"""A judgement: they draw a rare cell's rate toward that of its slot."""
SMALL_CATALOGUE = 0.3
"""Over the number of actions, a shortfall that is no sign of competition. A judgement: one slot's
item is kept out of the others."""
MIN_SLOPE = 0.2
"""Contexts alone can give this much of either sign; see `benchmarks/slates.py`."""
STEP_SLACK = 0.1
"""A judgement: the expected loss is itself only good to about this share."""


def measure_slates(profile: Profile, has_propensities: bool, is_explored: bool) -> SlateFacts:
    """`is_explored` tells that the logger chose at random, where no propensities show it."""
    sample, cells = profile.event_sample, profile.cells
    if sample.is_empty() or len(cells.slots) < 2:
        return SlateFacts()
    event, position, action, reward, propensity, weight, *metrics = (
        column.to_numpy() for column in sample
    )
    events = Events(event, cells.slots.of(position), len(cells.slots))
    cell = cells.locate(position, action)
    repeated, by_chance = _repeats(events, cells.action.take(cell))
    never_repeats, span = repeated == 0 and by_chance >= MIN_EXPECTED, profile.propensities.span
    is_uniform = has_propensities and span.high < min(1, (1 + PROPENSITY_TOLERANCE) * span.low)
    rewarded, present = (
        (reward != _usual(reward, weight)).astype(np.float64),
        events.row_at != ABSENT,
    )
    rates = scatter(events.slot, rewarded * weight, present.shape[1]) / scatter(
        events.slot, weight, present.shape[1]
    )
    others = np.bincount(cell).take(cell) - 1 + IMAGINED_ROWS
    usual_rate = IMAGINED_ROWS * rates.take(events.slot)
    appeal = (np.bincount(cell, rewarded).take(cell) - rewarded + usual_rate) / others
    together, error = _together(*(events.as_slates(x * weight, 0.0) for x in (rewarded, appeal)))
    # Where the context alone fills the slate, the appeal of the items above is the context's.
    is_random = is_explored or span.low < 1
    slope, slope_error = _displacement(events, appeal, rewarded, rates) if is_random else (0.0, 0.0)
    # An item that suits the context is in one slot and not the others, which parts the rewards.
    shortfall = 1 - together - SMALL_CATALOGUE / len(cells.actions)
    compete = shortfall > SURE_ERRORS * error or slope > max(STEP_ERRORS * slope_error, MIN_SLOPE)
    # Visits that differ in intent make rewards come together, which hides any competition.
    masked = compete or together - 2 * error > 1
    most = np.nanmax([compete / 2, 2 * shortfall, slope + masked * slope_error])
    return SlateFacts(
        repeats=bool(repeated > by_chance / 2),
        never_repeats=bool(never_repeats),
        uniform_ranking=bool(never_repeats and is_uniform and 1 / span.high >= len(cells.slots)),
        copied=tuple(
            name
            for name, values in zip(profile.metrics, metrics, strict=True)
            if _is_copied(events, np.nan_to_num(values), weight)
        ),
        below_gap=float(np.average(events.slot >= events.unbroken, weights=weight)),
        together=float(together),
        compete=bool(compete),
        displacement=float(min(most, 1)),
        reward_rates=tuple(np.nan_to_num(rates).tolist()),
        propensities_are_steps=never_repeats
        and has_propensities
        and _are_steps(events, cells.action.take(cell), propensity),
    )


def _repeats(events: Events, action: Ints) -> tuple[int, float]:
    """The pairs of slots that hold one item, and how many would if slots were independent."""
    slates = np.sort(events.as_slates(action, ABSENT), axis=1)
    repeated = np.count_nonzero((slates[:, 1:] == slates[:, :-1]) & (slates[:, 1:] != ABSENT))
    _, cell = Index.of(pair(action, events.slot, slates.shape[1]))
    everything = np.zeros_like(action)
    alike = (_pairs(action) - _pairs(cell)) / (_pairs(everything) - _pairs(events.slot))
    return int(repeated), alike * _pairs(events.event)


def _pairs(group: Ints) -> float:
    """Of rows in one group."""
    rows = np.bincount(group).astype(np.float64)
    return np.float64(rows @ (rows - 1) / 2)


def _together(rewarded: Floats, expected: Floats) -> tuple[float, float]:
    """Pairs of rewarded slots within events, against chance; and that ratio's standard error."""
    pairs, by_chance = (
        (each.sum(axis=1) ** 2 - np.square(each).sum(axis=1)) / 2 for each in (rewarded, expected)
    )
    total = by_chance.sum()
    return float(pairs.sum() / total), float(np.sqrt(max(pairs @ pairs, total)) / total)


def _displacement(
    events: Events, appeal: Floats, rewarded: Floats, rates: Floats
) -> tuple[float, float]:
    """By what share a slot's rewards fall with the appeal of the items above it; and its error.

    Unlike the rewards above, which items are there is not up to the visitor.
    """
    slot_rate = rates.take(events.slot)
    excess = events.as_slates(appeal - slot_rate, 0.0)
    above = events.as_rows(excess.cumsum(axis=1) - excess) * slot_rate
    parts = np.bincount(events.event, above * (rewarded - appeal))
    return float(-parts.sum() / (above @ above)), float(np.linalg.norm(parts) / (above @ above))


def _usual(reward: Floats, weight: Floats) -> float:
    """The commonest reward stands for none; among clicks that is 0, however common they are."""
    return 0.0 if (reward == 0).any() else median_and_mode(reward, weight)[1]


def _is_copied(events: Events, reward: Floats, weight: Floats) -> bool:
    slates, usual = events.as_slates(reward, np.nan), _usual(reward, weight)
    slates = slates[np.count_nonzero(events.row_at != ABSENT, axis=1) > 1]
    low, high = np.nanmin(slates, axis=1), np.nanmax(slates, axis=1)
    rewarded = (low != usual) | (high != usual)
    enough = np.count_nonzero(rewarded) >= MIN_EXPECTED
    return bool(enough and np.mean((low == high)[rewarded]) > COPIED_SHARE)


def _are_steps(events: Events, action: Ints, propensity: Floats) -> bool:
    """With marginals, `[shown]/p` averages 1 in every slot; with steps, only if not shown above."""
    shown = np.bincount(action[events.slot == 0], minlength=action.max() + 1) / len(events.row_at)
    # Each slot's estimate of how much of the first slot's favourites is still on offer.
    offered = events.as_slates(shown.take(action) / propensity, np.nan)
    taken = events.as_slates(shown.take(action), 0.0)
    lost = (offered[:, :1] - offered[:, 1:]).mean(axis=1)
    expected = (taken.cumsum(axis=1) - taken)[:, 1:].mean()
    if not len(lost := lost[~np.isnan(lost)]):
        return False
    error = lost.std() / math.sqrt(max(len(lost), 1))
    return bool(
        lost.mean() > STEP_ERRORS * error
        and abs(lost.mean() - expected) < SURE_ERRORS * error + STEP_SLACK * expected
    )
