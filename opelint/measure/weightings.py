"""Which of several weightings a candidate's verdict rests on."""

import math
from collections.abc import Sequence

import numpy as np

from opelint.diagnose.propensities import excess_weight_evidence
from opelint.errors import OpelintError
from opelint.estimate.terms import LOGGER
from opelint.inputs.keyed import CONDITIONAL
from opelint.measure.compare import compare
from opelint.measure.passes import Passes
from opelint.weighting.request import has_joint

MIN_EVENTS = 20
"""With fewer, a weighting says so little that one which assumes more is preferred. A judgement:
such a count is known to about a fifth."""
REFUTED_ERRORS = 2
"""The usual 95%."""
MAX_E_VALUE = 100
"""Sound weights reach it with a chance of at most 1%, a customary level."""


def applicable(all_passes: Sequence[Passes], name: str) -> list[Passes]:
    """Those under which both the policy and the baseline are defined."""
    first = all_passes[0]
    lacking = [
        each
        for each in (name, first.setup.baseline)
        if each != LOGGER and not _has_joint(first, each)
    ]
    found = [each for each in all_passes if not (lacking and each.setup.weighting.needs_joint)]
    if not found:
        raise OpelintError(
            f"'{lacking[0]}' gives each slot's probabilities, which do not tell those of whole "
            f"slates, as the weighting '{first.setup.weighting.name}' needs. Give its scores, or "
            f"a column '{CONDITIONAL}'; or give marginal propensities, and --slates auto."
        )
    return found


def choose_weighting(found: Sequence[Passes], name: str) -> Passes:
    """The one that assumes least and has the overlap, unless one that assumes less refutes it."""
    if len(found) == 1 or found[0].log.has_amounts:
        return found[0]
    results = [compare(each, name, each.log.goal)[0] for each in found]
    usable = [
        at
        for at, (passes, result) in enumerate(zip(found, results, strict=True))
        if result.verdict != "untrusted"
        and excess_weight_evidence(passes.mean(name), passes.max_row_weight) < math.log(MAX_E_VALUE)
    ]
    copied = found[0].setup.slates.copied
    if found[0].log.goal.name in copied or (copied and len(found) - 1 in usable):
        return found[-1]
    chosen = max((at for at in usable if results[at].expected_events >= MIN_EVENTS), default=0)
    refuting = (at for at in usable if at > chosen and _differ(found[chosen], found[at], name))
    return found[max(refuting, default=chosen)]


def _has_joint(passes: Passes, name: str) -> bool:
    audit, layout = passes.summary.audits[name], passes.tables[name].layout
    is_certain = layout.has_action and math.isclose(audit.squares, audit.contexts)
    drawn_independently = passes.setup.slates.repeats and not passes.setup.is_automatic
    return has_joint(layout) or is_certain or drawn_independently


def _differ(one: Passes, other: Passes, name: str) -> bool:
    """By a paired test, from the buckets that they share."""
    first, second = (each.mean(name, metric=each.setup.goal) for each in (one, other))
    errors = first.table.by_bucket(first.error()) - second.table.by_bucket(second.error())
    return bool(abs(first.estimate - second.estimate) > REFUTED_ERRORS * np.linalg.norm(errors))
