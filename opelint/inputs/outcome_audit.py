"""What became of the outcomes: notes for the report, or a refusal where zeros would mislead."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from opelint.errors import OpelintError
from opelint.inputs.attribution import Attribution
from opelint.inputs.keyed import value
from opelint.inputs.log import Log
from opelint.inputs.moments import DAY, span_text
from opelint.inputs.outcome_table import OutcomeTable
from opelint.inputs.scan import ROW
from opelint.inputs.time_range import TimeRange, narrowed, time_span
from opelint.words import count, moment, percent, quoted

MIN_MATCHED = 0.02
MAX_TIMELESS = 0.05
MIN_EXPECTED = 20
"""Rows that should have this many outcomes do not lack them all by luck."""

_TIME = pl.col("time")
_IS_EARLY = pl.col("is_known") & pl.col("event").is_null() & _TIME.is_not_null()


@dataclass(frozen=True)
class OutcomeAudit:
    log: Log
    source: OutcomeTable
    found: Attribution
    span: tuple[int, int]
    """The times of the log's oldest and newest rows."""
    has_since: bool
    """If so, the events before it were not read, and their outcomes match nothing."""

    def check_matches(self) -> None:
        name, outcomes = self.source.table.name, self.found.outcomes
        timeless = outcomes.filter(_TIME.is_null())
        if len(timeless) > MAX_TIMELESS * len(outcomes):
            raise OpelintError(
                f"{name}: column '{self.source.time}' has no readable time in "
                f"{_cited(timeless, 'row')}. Give each outcome its time, and drop rows that are "
                "no outcome."
            )
        during = self._during()
        if during.is_empty():
            ends = outcomes.select(a=_TIME.min(), b=_TIME.max()).row(0)
            raise OpelintError(
                f"{name} runs {TimeRange(*ends)}, and has no outcome for the rows of "
                f"{self.log.name}, {TimeRange(*self.span)}. Export the outcomes of that period."
            )
        known = during.filter("is_known")
        if len(known) < MIN_MATCHED * len(during):
            raise OpelintError(
                f"{name}: {len(known):,} of {count(len(during), 'outcome')} in the log's period "
                f"match an event of {self.log.name} on {quoted(self.found.keys)}. Check that both "
                "spell their ids alike, or choose the columns with --key. If the log is a small "
                "sample, export only its outcomes."
            )
        early = outcomes.filter(_IS_EARLY)
        has_only_dates = outcomes.select((_TIME % DAY == 0).all()).item()
        if has_only_dates and any(end % DAY for end in self.span):
            raise OpelintError(
                f"{name}: column '{self.source.time}' holds only dates, so an outcome on the day "
                "of its event would seem to come before it. Export the time of day too."
            )
        # A user may well buy before being shown anything, but an event's own outcome cannot.
        if self.log.roles.get("event_id") in self.found.keys and (
            2 * len(early) > outcomes["is_known"].sum()
        ):
            raise OpelintError(
                f"{name}: {_cited(early, 'outcome')} come before their event. Check that "
                f"'{self.source.time}' and the log's times have one time zone and unit."
            )

    def known_until(self) -> int:
        """The log may run on after the outcomes were exported, so its own end says nothing."""
        outcomes = self.found.outcomes.filter(~self._is_in_future())
        newest: int | None = outcomes.select(_TIME.max()).item()
        return self.span[0] if newest is None else newest

    def _is_in_future(self) -> pl.Expr:
        """Exports write 9999-12-31 for "never". A simulated log may lie in the future itself."""
        tomorrow = time.time_ns() // 1_000 + DAY
        return (tomorrow < _TIME) & (self.span[1] <= tomorrow)

    def check_credited(self, credited: pl.DataFrame, kept: Log) -> None:
        """`credited` are the outcomes that count for the rows `kept`."""
        name, window = self.source.table.name, self.source.window
        if credited.is_empty():
            raise OpelintError(
                f"no outcome in {name} comes within {span_text(window)} after its event. Widen "
                "--window, or check that both tables have one time zone and unit."
            )
        first = self.found.outcomes.select(_TIME.min()).item()
        if first - window > time_span(kept, TimeRange())[0]:
            blind = narrowed(kept, TimeRange(last=first - window)).table.height
            if blind * credited["event"].n_unique() >= MIN_EXPECTED * kept.table.height:
                raise OpelintError(
                    f"{name} begins at {moment(first)}, so the log's first {count(blind, 'row')} "
                    f"could only get 0. Export the earlier outcomes, or give --since "
                    f"{moment(first)}."
                )

    def notes(self, own: pl.DataFrame, credited: pl.DataFrame) -> Iterator[str]:
        """`own` are the outcomes of the rows that are kept, and `credited` those in the window."""
        source, found = self.source, self.found
        late = 1 - len(credited) / len(own)
        yield (
            f"{quoted(source.metrics)}: from {count(len(credited), 'outcome')} in "
            f"{source.table.name} within {span_text(source.window)} of their event, joined on "
            f"{quoted(found.keys)}. Of those events' outcomes so far, {percent(late)} came after "
            "the window."
        )
        if found.key_repeats:
            yield "Where events share a key, an outcome goes only to the latest one before it."
        if found.is_per_slate:
            yield "The outcomes name no action or position, so each is copied to its event's slots."
        values = [pl.col(value(index)) for index in range(len(source.metrics))]
        event = "event from --since on" if self.has_since else "event"
        cases = {
            f"in the log's period that match no {event}, and are not used": self._during().filter(
                ~pl.col("is_known")
            ),
            "that come before their event, and are not used": found.outcomes.filter(_IS_EARLY),
            "without a readable time, which are not used": found.outcomes.filter(_TIME.is_null()),
            "that are dated in the future": found.outcomes.filter(self._is_in_future()),
            "that repeat an earlier row, and are summed all the same": credited.filter("is_repeat"),
            "that fit several events of one instant, and go to the last": credited.filter(
                "is_tied"
            ),
            "with an empty value, which adds nothing": credited.filter(
                pl.any_horizontal(column.is_null() for column in values)
            ),
        }
        for case, rows in cases.items():
            if len(rows):
                first = rows.select(pl.min(ROW)).item()
                yield f"Outcomes {case}: {len(rows):,}, first in row {first:,}."

    def _during(self) -> pl.DataFrame:
        """An export may cover years, whose other outcomes cannot be expected to match."""
        oldest, newest = self.span
        return self.found.outcomes.filter(_TIME.is_between(oldest, newest + self.source.window))


def _cited(rows: pl.DataFrame, noun: str) -> str:
    return f"{count(len(rows), noun)} (the first is row {rows.select(pl.min(ROW)).item():,})"
