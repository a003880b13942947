"""From a batch and a policy to the policy's sums."""

from collections.abc import Iterator

import numpy as np

from opelint.arrays import Floats, Ints
from opelint.summary.batch import Batch
from opelint.summary.bins import PROPENSITY_BINS, WEIGHT_BINS
from opelint.summary.index import ABSENT
from opelint.summary.lookup import Lookup
from opelint.summary.menus import Scores
from opelint.summary.merging import SHOWN_ROWS, Largest, Offenders
from opelint.summary.policy_sums import Buckets, HeavyRow, PolicySums, heaviest_of
from opelint.summary.rows import Rows


class Weigher:
    """Weighs a batch for one table of policies after another."""

    def __init__(self, rows: Rows, scores: Scores, support: Scores | None) -> None:
        """`support` predicts 1 for each action that the logger could have taken."""
        self.rows, self.scores, self.support = rows, scores, support
        self.residual = _residual(rows.batch, scores)
        self.propensity_bin = PROPENSITY_BINS.of(rows.propensity)

    def weigh(self, lookup: Lookup) -> Iterator[tuple[str, PolicySums]]:
        rows, batch, cells = self.rows, self.rows.batch, len(self.rows.setup.cells)
        context, entry = lookup.locate(batch)
        direct, case = lookup.expected(batch, context, self.scores)
        unlisted = rows.kinds.rows_in(entry == ABSENT)
        supported = self._supported(lookup, context)
        for index, name in enumerate(lookup.names):
            ratio = lookup.values[index].take(entry) / rows.propensity
            w, squares, band = rows.weighted(ratio), ratio * ratio, self._band(ratio)
            wx, correction = w * rows.x, w * self.residual
            terms = [w, wx, rows.weighted(direct[index].take(case))]
            terms += [correction * (lam / (squares + lam)) for lam in rows.setup.shrinkages]
            sum_w, sum_wx, sum_direct, *shrunk = rows.by_bucket(*terms)
            (corrections,) = rows.by_bucket(correction, band=band)
            mrdr = self._mrdr(lookup, index, context, ratio)
            largest = Largest(rows.kinds.largest(w, rows.setup.kept), rows.setup.kept)
            by_segment = rows.segment_adder
            sums = PolicySums(
                buckets=Buckets(sum_w, sum_wx, sum_direct, np.array(shrunk), mrdr, corrections),
                sums=rows.adder.weight_sums(ratio, w, wx),
                segments=by_segment.weight_sums(ratio, w, wx) if by_segment else None,
                band_weight=rows.by(band, w, len(rows.setup.taus) + 1),
                correction_size=rows.adder.total(np.abs(correction)),
                correction_squares=rows.adder.total(correction, correction),
                weight_counts=rows.by(WEIGHT_BINS.of(w), None, len(WEIGHT_BINS)),
                largest=largest,
                squares_by_propensity=rows.by(
                    self.propensity_bin, rows.weighted(squares), len(PROPENSITY_BINS)
                ),
                cell_weight=rows.by(rows.cell, w, cells),
                cell_reward=rows.by(rows.cell, wx, cells),
                suspect_weight=rows.of_suspects(w) | self._lost_weight(lookup, index),
                uncovered=self._uncovered(lookup, index, context),
                unlisted=unlisted,
                supported=supported[index],
                heaviest=self._heavy_rows(w, largest),
            )
            yield name, sums

    def _band(self, ratio: Floats) -> Ints:
        """How many taus each weight exceeds."""
        band = np.zeros(len(ratio), dtype=np.uint8)
        taus = self.rows.setup.taus
        for tau in taus[taus < ratio.max(initial=0.0)]:
            band += (ratio > tau).view(np.uint8)
        return band.astype(np.int64)

    def _supported(self, lookup: Lookup, context: Ints) -> list[float | None]:
        rows = self.rows
        if self.support is None or not lookup.layout.has_action:
            return [None] * len(lookup.names)
        shares, case = lookup.expected(rows.batch, context, self.support)
        return [rows.adder.total(rows.weighted(share.take(case))) for share in shares]

    def _mrdr(self, lookup: Lookup, index: int, context: Ints, ratio: Floats) -> Floats | None:
        rows, model = self.rows, self.rows.setup.mrdr.get(lookup.names[index])
        if model is None:
            return None
        scores = model.scores(rows.batch)
        direct, case = lookup.expected(rows.batch, context, scores, slice(index, index + 1))
        terms = direct[0].take(case) + ratio * _residual(rows.batch, scores)
        return rows.by_bucket(rows.weighted(terms))[0]

    def _lost_weight(self, lookup: Lookup, index: int) -> dict[str, float]:
        lost = self.rows.incomplete
        if lost is None:
            return {}
        _, entry = lookup.locate(lost)
        return {"incomplete": float((lookup.values[index][entry] / lost.propensity).sum())}

    def _uncovered(self, lookup: Lookup, index: int, context: Ints) -> Offenders:
        kinds, covers = self.rows.kinds, lookup.covers[index]
        uncovered = ~covers.take(context)
        if not uncovered.any():
            return Offenders()

        def show(at: int) -> str:
            keys, row = lookup.layout.keys, np.array([at])
            return ", ".join(
                f"{key.name} {kinds.rows.labels(key.alias, row).item()}" for key in keys
            )

        return Offenders.of(kinds.per_row(uncovered), kinds.rows.row, show)

    def _heavy_rows(self, w: Floats, largest: Largest) -> list[HeavyRow]:
        if not len(w):
            return []
        kinds, cut = self.rows.kinds, np.sort(largest.values)[-SHOWN_ROWS:][0]
        heavy = [*kinds.first_rows(w > cut, SHOWN_ROWS), *kinds.first_rows(w == cut, SHOWN_ROWS)]
        row, propensity = kinds.rows.row, kinds.rows.propensity
        return heaviest_of(
            [HeavyRow(w.item(kinds.kind_of(at)), row.item(at), propensity.item(at)) for at in heavy]
        )


def _residual(batch: Batch, scores: Scores) -> Floats:
    """A prediction may be missing only for an action that no candidate takes."""
    residual = batch.reward - scores.logged
    return np.nan_to_num(residual, copy=False) if np.isnan(residual.sum()) else residual
