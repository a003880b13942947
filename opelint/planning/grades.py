"""How long a log must be for a policy's overlap to reach a grade."""

import numpy as np

from opelint.arrays import Floats
from opelint.facts.grades import MIN_ESS, MIN_UNITS
from opelint.planning.caution import Caution, reward_doubt
from opelint.planning.inefficiency import Inefficiency
from opelint.planning.pairing import Pairing, Side

NEXT_LOG_DOUBT = 0.5
"""The weight of the next log's noise, chosen on the worlds of `benchmarks/plans.py`."""


def growth_for_events(
    pairing: Pairing,
    side: Side,
    target: int,
    inefficiency: Inefficiency,
    event_rate: Floats | float,
    caution: Caution,
) -> Floats:
    """As a multiple of this log's rows. `event_rate` is the next log's, relative to this one's."""
    logged, tail = pairing.logged, pairing.scale.tail
    doubt = reward_doubt(tail, side.design_effect)
    growth = target * inefficiency.estimate / (logged.logged_events * event_rate)
    # The next log's own count of events is noisy too, and the more so the fewer it needs.
    noise = doubt + inefficiency.doubt + NEXT_LOG_DOUBT * doubt / growth
    for_events = caution.with_rewards(growth * side.design_effect, noise, tail)
    for_ess = (MIN_ESS + 1) * inefficiency.estimate / logged.effective_size
    for_ess *= caution.margin(inefficiency.doubt + 1 / MIN_ESS)
    for_units = MIN_UNITS * caution.margin(1 / MIN_UNITS) / pairing.passes.effective_units
    needed: Floats = np.maximum(np.maximum(for_events, for_ess), for_units)
    return needed
