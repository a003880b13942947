"""From a batch and a table of policies to each policy's sums."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from opelint.arrays import Floats, Ints
from opelint.engine.batch import Batch
from opelint.engine.bins import PROPENSITY_BINS, WEIGHT_BINS
from opelint.engine.index import ABSENT
from opelint.engine.merging import SHOWN_ROWS, FaultyRows, Largest
from opelint.measure.buckets import Banded
from opelint.measure.policy_sums import Buckets, HeavyRow, PolicySums, heaviest_of
from opelint.measure.rows import Rows
from opelint.policies.expectation import Scores
from opelint.policies.lookup import Lookup


def weigh(
    rows: Rows, lookup: Lookup, scores: Scores, support: Scores | None
) -> Iterator[tuple[str, PolicySums]]:
    """`support` predicts 1 for each action that the logger could have taken."""
    table, count = _Table(rows, lookup, scores, support), len(lookup.names)
    for start in range(0, count, step := rows.bucketer.policies_at_a_time):
        policies = [_Policy(table, index) for index in range(start, min(start + step, count))]
        terms = [policy.terms() for policy in policies]
        sums = iter(rows.bucketer.add_up([column for columns in terms for column in columns]))
        for policy, columns in zip(policies, terms, strict=True):
            yield policy.name, policy.sums(list(islice(sums, len(columns))))


class _Table:
    """What the policies of one table share in a batch."""

    def __init__(self, rows: Rows, lookup: Lookup, scores: Scores, support: Scores | None) -> None:
        self.rows, self.lookup = rows, lookup
        self.context, self.entry = lookup.locate(rows.batch)
        self.direct, self.case = lookup.expected(rows.batch, self.context, scores)
        self.residual = _residual(rows.batch, scores)
        self.propensity_bin = PROPENSITY_BINS.of(rows.propensity)
        self.certain = rows.propensity == 1
        self.unlisted = rows.kinds.rows_in(self.entry == ABSENT)
        self.supported = [np.nan] * len(lookup.names)
        if support and lookup.layout.has_action and ABSENT not in support.state:
            shares, case = lookup.expected(rows.batch, self.context, support)
            self.supported = [rows.adder.total(rows.weighted(each.take(case))) for each in shares]


class _Policy:
    def __init__(self, table: _Table, index: int) -> None:
        self.table, self.index, self.name = table, index, table.lookup.names[index]
        self.rows = rows = table.rows
        self.ratio: Floats = table.lookup.values[index].take(table.entry) / rows.propensity
        self.squares = self.ratio * self.ratio
        self.w = rows.weighted(self.ratio)
        self.wx, self.correction = self.w * rows.x, self.w * table.residual
        self.band = self._band()

    def terms(self) -> list[Floats | Banded]:
        """What is summed per bucket, in the order in which `sums` takes it back."""
        table, shrinkages = self.table, self.rows.setup.shrinkages
        direct = self.rows.weighted(table.direct[self.index].take(table.case))
        shrunk = (self.correction * (lam / (self.squares + lam)) for lam in shrinkages)
        return [self.w, self.wx, direct, Banded(self.correction, self.band), *shrunk, *self._mrdr()]

    def sums(self, by_bucket: list[Floats]) -> PolicySums:
        rows, table, setup, w = self.rows, self.table, self.rows.setup, self.w
        sum_w, sum_wx, direct, corrections, *rest = by_bucket
        mrdr = rest.pop() if self.name in setup.mrdr else None
        largest = Largest(rows.kinds.largest(w, setup.kept), setup.kept)
        by_segment = rows.segment_adder
        return PolicySums(
            buckets=Buckets(sum_w, sum_wx, direct, np.array(rest), mrdr, corrections),
            sums=rows.adder.weight_sums(self.ratio, w, self.wx),
            segments=by_segment.weight_sums(self.ratio, w, self.wx) if by_segment else None,
            band_weight=rows.by(self.band, w, len(setup.taus) + 1),
            correction_size=rows.adder.total(np.abs(self.correction)),
            correction_squares=rows.adder.total(self.correction, self.correction),
            weight_counts=rows.by(WEIGHT_BINS.of(w), None, len(WEIGHT_BINS)),
            largest=largest,
            squares_by_propensity=rows.by(
                table.propensity_bin, rows.weighted(self.squares), len(PROPENSITY_BINS)
            ),
            cell_weight=rows.by(rows.cell, w, len(setup.cells)),
            cell_reward=rows.by(rows.cell, self.wx, len(setup.cells)),
            suspect_weight=rows.of_suspects(w) | self._lost_weight(),
            uncovered=self._uncovered(),
            unlisted=table.unlisted,
            on_unseen=self._on_unseen(),
            against_certainty=self._against_certainty(),
            supported=table.supported[self.index],
            heaviest=self._heavy_rows(largest),
        )

    def _band(self) -> Ints:
        """How many taus each weight exceeds."""
        band, taus = np.zeros(len(self.ratio), dtype=np.uint8), self.rows.setup.taus
        for tau in taus[taus < self.ratio.max(initial=0.0)]:
            band += (self.ratio > tau).view(np.uint8)
        return band.astype(np.int64)

    def _mrdr(self) -> Iterator[Floats]:
        batch, table = self.rows.batch, self.table
        if model := self.rows.setup.mrdr.get(self.name):
            scores, own = model.scores(batch), slice(self.index, self.index + 1)
            direct, case = table.lookup.expected(batch, table.context, scores, own)
            yield self.rows.weighted(direct[0].take(case) + self.ratio * _residual(batch, scores))

    def _on_unseen(self) -> float:
        rows, shares = self.rows, self.table.lookup.on_unseen.get(self.name)
        if shares is None:
            return 0.0
        return float(rows.adder.total(rows.weighted(shares.take(self.table.context))))

    def _against_certainty(self) -> float:
        rows, certain = self.rows, self.table.certain
        return (
            float(rows.adder.total(rows.weighted(1 - self.ratio), certain))
            if certain.any()
            else 0.0
        )

    def _lost_weight(self) -> dict[str, float]:
        lost, lookup = self.rows.incomplete, self.table.lookup
        if lost is None:
            return {}
        _, entry = lookup.locate(lost)
        return {
            "incomplete": self.rows.of_incomplete(
                lookup.values[self.index][entry] / lost.propensity
            )
        }

    def _uncovered(self) -> FaultyRows:
        kinds, lookup, context = self.rows.kinds, self.table.lookup, self.table.context
        if lookup.covers_all[self.index] and context.min(initial=0) != ABSENT:
            return FaultyRows()

        def show(at: int) -> str:
            labels = (kinds.rows.labels(key.alias, np.array([at])).item() for key in keys)
            return ", ".join(f"{key.name} {label}" for key, label in zip(keys, labels, strict=True))

        keys, uncovered = lookup.layout.keys, ~lookup.covers[self.index].take(context)
        return FaultyRows.of(kinds.per_row(uncovered), kinds.rows.row, show)

    def _heavy_rows(self, largest: Largest) -> list[HeavyRow]:
        kinds, w = self.rows.kinds, self.w
        if not len(w):
            return []
        cut = np.sort(largest.values)[-SHOWN_ROWS:][0]
        heavy = [*kinds.first_rows(w > cut, SHOWN_ROWS), *kinds.first_rows(w == cut, SHOWN_ROWS)]
        row, propensity = kinds.rows.row, kinds.rows.propensity
        return heaviest_of(
            [HeavyRow(w.item(kinds.kind_of(at)), row.item(at), propensity.item(at)) for at in heavy]
        )


def _residual(batch: Batch, scores: Scores) -> Floats:
    """A prediction may be missing only for an action that no candidate takes."""
    residual = batch.reward - scores.logged
    return np.nan_to_num(residual, copy=False) if np.isnan(residual.sum()) else residual
