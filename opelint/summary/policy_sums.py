"""What the Summary holds about each candidate."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from opelint.arrays import Floats, Ints
from opelint.summary.batch import Batch
from opelint.summary.bins import PROPENSITY_BINS, WEIGHT_BINS
from opelint.summary.index import ABSENT
from opelint.summary.lookup import Lookup, Scores
from opelint.summary.merging import SHOWN_ROWS, Largest, Mergeable, Offenders, merged_by, scatter
from opelint.summary.rows import Rows
from opelint.summary.sums import WeightSums


class HeavyRow(NamedTuple):
    weight: float
    row: int
    propensity: float


def _heaviest(*lists: list[HeavyRow]) -> list[HeavyRow]:
    rows = [heavy for rows in lists for heavy in rows]
    return sorted(rows, key=lambda heavy: (-heavy.weight, heavy.row))[:SHOWN_ROWS]


@dataclass
class Buckets(Mergeable):
    """Every estimator's terms. The last axis runs over buckets, or, later, over resamples."""

    w: Floats
    wx: Floats
    direct: Floats
    corrections: Floats
    """Of the rows whose weight lies between one tau and the next."""
    shrunk: Floats
    """The correction under each shrinkage."""
    mrdr: Floats | None


@dataclass
class PolicySums(Mergeable):
    buckets: Buckets
    sums: WeightSums
    segments: WeightSums | None
    band_weight: Floats
    correction_size: float
    correction_squares: float
    weight_counts: Floats
    largest: Largest
    squares_by_propensity: Floats
    cell_weight: Floats
    cell_reward: Floats
    suspect_weight: dict[str, float]
    uncovered: Offenders
    unlisted: int
    """Rows whose logged action has no entry."""
    supported: float | None
    """The summed probability of actions that the logger could take, where the log tells."""
    heaviest: list[HeavyRow] = merged_by(_heaviest)


class Weigher:
    """Weighs a batch's rows for one policy after another."""

    def __init__(self, rows: Rows, scores: Scores, support: Scores | None) -> None:
        self.rows, self.scores, self.support = rows, scores, support
        self.residual = _residual(rows.batch, scores)
        self.propensity_bin = PROPENSITY_BINS.of(rows.propensity)

    def weigh(self, lookup: Lookup) -> Iterator[tuple[str, PolicySums]]:
        rows, batch = self.rows, self.rows.batch
        context, entry = lookup.locate(batch)
        direct, case = lookup.expected(batch, context, self.scores)
        support = self.support if lookup.layout.has_action else None
        supported = lookup.expected(batch, context, support) if support else None
        unlisted = int(np.count_nonzero(entry == ABSENT))
        for index, name in enumerate(lookup.names):
            ratio = lookup.values[index].take(entry) / rows.propensity
            w = rows.weighted(ratio)
            wx, correction = w * rows.x, w * self.residual
            band = self._band(ratio)
            bands = len(rows.setup.taus) + 1
            squares = ratio * ratio
            by_band = scatter(
                band * rows.setup.buckets + rows.bucket, correction, bands * rows.setup.buckets
            )
            shrunk = [correction * (lam / (squares + lam)) for lam in rows.setup.shrinkages]
            buckets = Buckets(
                w=rows.by_bucket(w),
                wx=rows.by_bucket(wx),
                direct=rows.by_bucket(rows.weighted(direct[index].take(case))),
                corrections=by_band.reshape(bands, -1),
                shrunk=np.array([rows.by_bucket(terms) for terms in shrunk]),
                mrdr=self._mrdr(lookup, index, context, ratio),
            )
            largest = Largest(w, rows.setup.kept)
            by_segment = rows.segment_adder
            yield (
                name,
                PolicySums(
                    buckets=buckets,
                    sums=rows.adder.weight_sums(ratio, w, wx),
                    segments=by_segment.weight_sums(ratio, w, wx) if by_segment else None,
                    band_weight=scatter(band, w, bands),
                    correction_size=float(np.abs(correction).sum()),
                    correction_squares=float(np.dot(correction, correction)),
                    weight_counts=WEIGHT_BINS.count(w),
                    largest=largest,
                    squares_by_propensity=scatter(
                        self.propensity_bin, rows.weighted(squares), len(PROPENSITY_BINS)
                    ),
                    cell_weight=scatter(rows.cell, w, len(rows.setup.cells)),
                    cell_reward=scatter(rows.cell, wx, len(rows.setup.cells)),
                    suspect_weight=self._suspect_weight(lookup, index, w),
                    uncovered=self._uncovered(lookup, index, context),
                    unlisted=unlisted,
                    supported=float(rows.weighted(supported[0][index].take(supported[1])).sum())
                    if supported
                    else None,
                    heaviest=self._heavy_rows(w, largest),
                ),
            )

    def _band(self, ratio: Floats) -> Ints:
        """How many taus each weight exceeds."""
        band = np.zeros(len(ratio), dtype=np.uint8)
        taus = self.rows.setup.taus
        for tau in taus[taus < ratio.max(initial=0.0)]:
            band += (ratio > tau).view(np.uint8)
        return band.astype(np.int64)

    def _mrdr(self, lookup: Lookup, index: int, context: Ints, ratio: Floats) -> Floats | None:
        rows, model = self.rows, self.rows.setup.mrdr.get(lookup.names[index])
        if model is None:
            return None
        scores = model.scores(rows.batch)
        direct, case = lookup.expected(rows.batch, context, scores, slice(index, index + 1))
        terms = direct[0].take(case) + ratio * _residual(rows.batch, scores)
        return rows.by_bucket(rows.weighted(terms))

    def _suspect_weight(self, lookup: Lookup, index: int, w: Floats) -> dict[str, float]:
        weights = {name: float(w[at].sum()) for name, at in self.rows.suspect.items()}
        if (lost := self.rows.incomplete) is not None:
            _, entry = lookup.locate(lost)
            weights["incomplete"] = float((lookup.values[index][entry] / lost.propensity).sum())
        return weights

    def _uncovered(self, lookup: Lookup, index: int, context: Ints) -> Offenders:
        batch = self.rows.batch

        def show(at: int) -> str:
            first = np.array([at])
            keys = lookup.layout.keys
            return ", ".join(f"{key.name} {batch.labels(key.alias, first).item()}" for key in keys)

        return Offenders.of(~lookup.covers[index].take(context), batch.row, show)

    def _heavy_rows(self, w: Floats, largest: Largest) -> list[HeavyRow]:
        if not len(w):
            return []
        cut, batch = np.sort(largest.values)[-SHOWN_ROWS:][0], self.rows.batch
        heavy = [*np.flatnonzero(w > cut), *np.flatnonzero(w == cut)[:SHOWN_ROWS]]
        return _heaviest(
            [HeavyRow(w.item(at), batch.row.item(at), batch.propensity.item(at)) for at in heavy]
        )


def _residual(batch: Batch, scores: Scores) -> Floats:
    """A prediction may be missing only for an action that no candidate takes."""
    residual = batch.reward - scores.logged
    return np.nan_to_num(residual, copy=False) if np.isnan(residual.sum()) else residual
