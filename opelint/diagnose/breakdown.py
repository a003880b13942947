"""Where a candidate's lift comes from: by cell, and by segment."""

import numpy as np

from opelint.diagnose import overlap
from opelint.diagnose.support import deficit
from opelint.engine.merging import scatter
from opelint.engine.profile import SEGMENT
from opelint.estimate.headline import Headline
from opelint.facts.results import Driver, Interval, Segment, verdict_of
from opelint.measure.passes import Passes
from opelint.measure.policy_sums import PolicySums

SHOWN_CELLS = 5


def drivers(passes: Passes, policy: PolicySums) -> list[Driver]:
    """The cells with the largest parts in the lift; over all cells, the parts add up to it."""
    cells, orientation = passes.profile.cells, passes.setup.orientation
    own = passes.summary.log.baseline.sums
    if not policy.sums.w:
        return []
    mean_x = own.mean
    gained = orientation.sign * (policy.cell_reward - mean_x * policy.cell_weight) / policy.sums.w
    logged = (cells.reward - orientation.undo(mean_x) * cells.weight) / cells.weight.sum()
    parts = gained - logged
    noise = 1e-9 * np.abs(logged).max()
    at_position = scatter(cells.position, policy.cell_weight, len(cells.positions))
    position_weight = cells.position_weight()
    return [
        Driver(
            *cells.labels(cell),
            logged_share=float(cells.weight[cell] / position_weight[cell]),
            candidate_share=float(policy.cell_weight[cell] / at_position[cells.position[cell]]),
            mean_reward=float(cells.reward[cell] / cells.weight[cell]),
            contribution=float(parts[cell]),
        )
        for cell in largest(np.abs(parts))
        if abs(parts[cell]) > noise
    ]


def largest(values: np.ndarray) -> list[int]:
    """The indices of the few largest values, largest first."""
    top = np.argpartition(-values, min(SHOWN_CELLS, len(values)) - 1)[:SHOWN_CELLS]
    return sorted(top.tolist(), key=lambda at: (-values[at], at))


def segments(
    passes: Passes,
    policy: PolicySums,
    alpha: float,
    value_effect: float,
    lift_effect: float,
    weight_effect: float,
) -> list[Segment]:
    """Segments keep plain sums, so they borrow the whole log's design effects.

    `alpha` is shared out again among them.
    """
    sums, baseline, tally = policy.segments, passes.summary.log.segments, passes.profile.segments
    if sums is None or baseline is None or tally is None:
        return []
    own = baseline.sums
    headline = Headline(sums, baseline, passes.scale, value_effect)
    values = np.transpose(headline.value()).tolist()
    lifts = np.transpose(headline.lift(alpha / len(tally), lift_effect)).tolist()
    ess = overlap.effective_size(sums)
    events = overlap.expected_events(sums, baseline, value_effect)
    error = np.sqrt(weight_effect * sums.weight_squares(own)) / own.w
    deficits = deficit(sums.w / own.w, error, events)
    units = baseline.rows**2 / np.square(tally.sums).sum(axis=1)
    means = passes.setup.orientation.undo(own.mean)
    found = []
    for at, name in enumerate(tally.labels[SEGMENT]):
        grade = overlap.grade(ess[at], events[at], deficits[at], units[at])
        lift = Interval(*lifts[at][: 1 if grade == "weak" else 3])
        found.append(
            Segment(
                name=name,
                rows=int(baseline.rows[at]),
                mean_reward=float(means[at]),
                verdict=verdict_of(grade, lift),
                overlap=grade,
                value=Interval(*values[at]),
                lift=lift,
                ess=float(ess[at]),
                expected_events=float(events[at]),
            )
        )
    return sorted(found, key=lambda segment: (-segment.rows, segment.name))
