"""Measuring each candidate."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import combinations

import numpy as np

from opelint.arrays import Floats
from opelint.diagnose import overlap
from opelint.diagnose.breakdown import drivers, segments
from opelint.diagnose.propensities import excess_gains, log_evidence
from opelint.diagnose.support import Support, measure_support
from opelint.diagnose.weights import describe_weights
from opelint.engine.merging import Span
from opelint.estimate.bootstrap import percentile_interval, resample
from opelint.estimate.estimators import ESTIMATORS, Terms
from opelint.estimate.headline import ALPHA, Headline, interval
from opelint.facts.clues import PolicyClues
from opelint.facts.results import Decomposition, Evaluation, ShrinkagePoint, TauPoint
from opelint.inputs.implied import LOGGED_ONLY
from opelint.inputs.keyed import KeyedTable, Layout
from opelint.measure.passes import Passes
from opelint.measure.policy_sums import Buckets, PolicySums
from opelint.options.check import CheckOptions


@dataclass(frozen=True)
class Measured:
    evaluation: Evaluation
    draws: dict[str, Floats]
    """Each estimator on the log, and then on each resample."""


def evaluate(passes: Passes, options: CheckOptions) -> dict[str, Measured]:
    owners = {name: table for table in passes.candidates for name in table.layout.names}
    if not owners:
        return {}
    policies = {name: passes.summary.policies[name] for name in owners}
    n, resampled = _resample(passes, policies, options)
    twins = dict(_twins(policies))
    return {
        name: _Candidate(passes, name, table, options, len(owners)).measure(
            n, resampled[name], twins.get(name)
        )
        for name, table in owners.items()
    }


def _resample(
    passes: Passes, policies: dict[str, PolicySums], options: CheckOptions
) -> tuple[Floats, dict[str, Buckets]]:
    blocks = {
        (name, term): block
        for name, sums in policies.items()
        for term, block in vars(sums.buckets).items()
        if block is not None
    }
    weight = passes.summary.log.bucket_weight
    n, *totals = resample([weight, *blocks.values()], options.resamples, options.seed)
    resampled = {name: replace(sums.buckets) for name, sums in policies.items()}
    for (name, term), total in zip(blocks, totals, strict=True):
        setattr(resampled[name], term, total)
    return n, resampled


def _twins(policies: dict[str, PolicySums]) -> Iterator[tuple[str, str]]:
    """Buckets are random sets of rows, so equal sums in all of them mean equal weights."""
    for (first, one), (second, other) in reversed(list(combinations(policies.items(), 2))):
        if (
            one.sums.w > 0
            and abs(one.sums.ww - other.sums.ww) <= 1e-6 * one.sums.ww
            and np.allclose(one.buckets.w, other.buckets.w, rtol=1e-6, atol=0)
        ):
            yield second, first


class _Candidate:
    def __init__(
        self, passes: Passes, name: str, table: KeyedTable, options: CheckOptions, candidates: int
    ) -> None:
        self.passes, self.name, self.table, self.options = passes, name, table, options
        self.alpha = ALPHA / candidates
        self.log = passes.summary.log
        self.policy = passes.summary.policies[name]
        self.audit = audit = passes.summary.audits[name]
        always_logged = audit.entries == audit.contexts and not self.policy.unlisted
        self.logged_only = not table.layout.has_action or (
            table.layout.per_event and always_logged and bool(audit.not_normalised)
        )

    def measure(self, n: Floats, resampled: Buckets, twin: str | None) -> Measured:
        passes, policy, layout = self.passes, self.policy, self.table.layout
        terms = self._terms(n, resampled)
        draws = {
            name: values
            for name, estimator in ESTIMATORS.items()
            if not (self.logged_only and estimator.uses_model)
            and (values := estimator.formula(terms)) is not None
        }
        value_effect, lift_effect, weight_effect = self._design_effects()
        weights = describe_weights(policy, passes.profile.used_rows, passes.setup.tail)
        events = float(overlap.expected_events(policy.sums, self.log.baseline, value_effect))
        unseen_rows = len(self.audit.unseen) * self.log.baseline.rows / passes.effective_units
        support = measure_support(
            policy, self.log.bucket_weight, events, unseen_rows, not self.logged_only
        )
        headline = Headline(
            policy.sums, self.log.baseline, passes.scale, value_effect, support.doubtful
        )
        effects = value_effect, lift_effect, weight_effect
        evaluation = Evaluation(
            name=self.name,
            overlap=overlap.grade(weights.ess, events, support.missing, passes.effective_units),
            value=interval(headline.value()),
            lift=interval(headline.lift(self.alpha, lift_effect)),
            weights=weights,
            estimates={name: percentile_interval(values) for name, values in draws.items()},
            expected_events=events,
            design_effect=value_effect,
            missing_support=support.missing,
            doubtful_support=support.doubtful,
            decomposition=None if self.logged_only else self._decomposition(terms),
            tau_sweep=[] if self.logged_only else self._tau_sweep(terms, resampled),
            shrinkage_sweep=[] if self.logged_only else self._shrinkage_sweep(terms, resampled),
            drivers=drivers(passes, policy),
            segments=segments(passes, policy, self.alpha, *effects),
            source=layout.source,
            form=LOGGED_ONLY if self.logged_only else layout.form,
            keys=[key.name for key in layout.keys],
            clues=self._clues(layout, draws, twin, lift_effect, support),
        )
        return Measured(evaluation, draws)

    def _terms(self, n: Floats, sums: Buckets) -> Terms:
        setup, orientation = self.passes.setup, self.passes.setup.orientation
        return Terms(
            n=n,
            w=sums.w,
            wr=orientation.origin * sums.w + orientation.sign * sums.wx,
            d=sums.direct,
            c=sums.corrections.sum(axis=0),
            switched=self._switched(sums, self.options.tau),
            shrunk=sums.shrunk[setup.shrinkages.index(self.options.shrinkage)],
            mrdr=sums.mrdr,
        )

    def _switched(self, sums: Buckets, tau: float) -> Floats:
        """The corrections of the rows whose weight is at most `tau`."""
        bands = np.searchsorted(self.passes.setup.taus, tau, side="right")
        total: Floats = sums.corrections[:bands].sum(axis=0)
        return total

    def _tau_sweep(self, terms: Terms, sums: Buckets) -> list[TauPoint]:
        kept = self.policy.band_weight.cumsum() / terms.n[0]
        return [
            TauPoint(
                **_point("switch_dr", replace(terms, switched=self._switched(sums, tau))),
                tau=tau,
                weight_kept=float(weight),
            )
            for tau, weight in zip(self.passes.setup.taus.tolist(), kept, strict=False)
        ]

    def _shrinkage_sweep(self, terms: Terms, sums: Buckets) -> list[ShrinkagePoint]:
        return [
            ShrinkagePoint(**_point("dr_os", replace(terms, shrunk=shrunk)), shrinkage=shrinkage)
            for shrinkage, shrunk in zip(self.passes.setup.shrinkages, sums.shrunk, strict=True)
        ]

    def _decomposition(self, terms: Terms) -> Decomposition:
        size, n = np.float64(self.policy.correction_size), terms.n[0]
        means = terms.d[0] / n, terms.c[0] / n, size / n, size**2 / self.policy.correction_squares
        return Decomposition(*map(float, means))

    def _design_effects(self) -> tuple[float, float, float]:
        """Those of the value, of the lift and of the mean weight."""
        log, sums, buckets = self.log, self.policy.sums, self.policy.buckets
        own, effect = log.baseline.sums, self.passes.design_effect
        terms = (buckets.wx - sums.mean * buckets.w) / sums.w
        own_terms = (log.bucket_reward - own.mean * log.bucket_weight) / own.w
        squares, own_squares = sums.squares(sums.mean) / sums.w**2, own.squares(own.mean) / own.w**2
        paired = squares + own_squares - 2 * sums.products(sums.mean, own.mean) / (sums.w * own.w)
        return (
            effect(terms, squares),
            effect(terms - own_terms, paired) if paired > 1e-9 * squares else 1.0,
            effect(buckets.w - sums.w / own.w * log.bucket_weight, sums.weight_squares(own)),
        )

    def _clues(
        self,
        layout: Layout,
        draws: dict[str, Floats],
        twin: str | None,
        lift_effect: float,
        support: Support,
    ) -> PolicyClues:
        log, policy = self.log, self.policy
        gains = excess_gains(
            policy.buckets.w, log.bucket_weight, log.bucket_rows, self.passes.max_row_weight
        )
        compared = [name for name in ("ips", "snips", "dr") if name in draws]
        return PolicyClues(
            layout=layout,
            audit=self.audit,
            logged_only=self.logged_only,
            uncovered=policy.uncovered,
            unlisted=policy.unlisted,
            shifted=list(self._shifted(layout)),
            support_is_exact=support.is_exact,
            lift_design_effect=lift_effect,
            log_evidence=log_evidence(gains),
            twin=twin,
            gaps={
                (first, second): percentile_interval(draws[first] - draws[second])
                for first, second in combinations(compared, 2)
            },
            training=self.passes.training.get(self.name),
        )

    def _shifted(self, layout: Layout) -> Iterator[tuple[str, Span, Span]]:
        spans = [
            (key.name, self.log.key_spans[key.alias], self.audit.key_spans[key.alias])
            for key in layout.keys
        ]
        actions = self.passes.profile.cells.actions
        logged = Span.of(actions.keys)
        if layout.has_action and 1 < len(actions) == logged.high - logged.low + 1:
            spans.append((self.passes.log.roles["action"], logged, self.audit.action_span))
        for name, logged, listed in spans:
            if listed.low - logged.low == listed.high - logged.high in (-1, 1):
                yield name, logged, listed


def _point(estimator: str, terms: Terms) -> dict[str, float]:
    values = ESTIMATORS[estimator].formula(terms)
    assert values is not None
    return asdict(percentile_interval(values))
