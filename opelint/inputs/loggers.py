"""Which policies wrote a log: `--logger`, and `--logger-column`."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace

import polars as pl

from opelint.errors import OpelintError, suggest
from opelint.inputs.ids import id_text
from opelint.inputs.keyed import BY_ROW, KeyedTable, Layout, value
from opelint.inputs.log import Log, open_log
from opelint.inputs.moments import HOUR
from opelint.inputs.scan import ROW, Scan
from opelint.inputs.sources import Source
from opelint.options.check import MAX_CANDIDATES, CheckOptions
from opelint.words import quoted


@dataclass(frozen=True)
class Loggers:
    shares: dict[str, float] = field(default_factory=dict)
    """Of the rows, by name. Empty if nothing is known."""
    latest: str | None = None
    """Of several, the one with most rows on the last day."""


def read_loggers(log: Log, options: CheckOptions) -> Loggers:
    if "logger_column" not in log.roles:
        return Loggers({options.logger: 1.0} if options.logger else {})
    if options.logger:
        raise OpelintError("give --logger for one logger or --logger-column for several, not both.")
    rows = _rows_by_hour(log)
    if nameless := rows.filter(pl.col("name").fill_null("") == "")[ROW].to_list():
        raise OpelintError(
            f"{log.name}: column '{log.roles['logger_column']}' (from --logger-column) is empty in "
            f"row {log.file_row(min(nameless)):,}. Name every row's logger."
        )
    totals = rows.group_by("name").agg(pl.col("rows").sum()).sort("name")
    if len(totals) > MAX_CANDIDATES:
        raise OpelintError(
            f"{log.name}: column '{log.roles['logger_column']}' (from --logger-column) names "
            f"{len(totals):,} loggers, and the limit is {MAX_CANDIDATES}."
        )
    last_day = rows.filter(
        (pl.col("hour") > pl.col("hour").max() - 24) | pl.col("hour").max().is_null()
    )
    busiest = last_day.group_by("name").agg(pl.col("rows").sum()).sort("rows", "name")["name"][-1]
    shares = dict(zip(totals["name"], totals["rows"] / totals["rows"].sum(), strict=True))
    return Loggers(shares, busiest if len(shares) > 1 else None)


def _rows_by_hour(log: Log) -> pl.DataFrame:
    columns = {
        "name": log.column("logger_column"),
        "hour": pl.lit(None, pl.Int64),
        "rows": pl.lit(1.0),
    }
    if "timestamp" in log.roles:
        columns["hour"] = log.column("timestamp") // HOUR
    if "row_weight" in log.roles:
        columns["rows"] = log.column("row_weight").fill_nan(None)
    rows = Scan(log.table, columns).whole().group_by("name", "hour")
    with log.table.reading():
        found = rows.agg(pl.col("rows").sum(), pl.col(ROW).min()).collect()
    return found.with_columns(name=id_text(found["name"]))


def by_own_rows(log: Log, name: str, share: float) -> KeyedTable:
    """A logger that no file describes. Its own rows stand for it."""

    def is_own(names: pl.Series) -> pl.Series:
        return (id_text(names) == name).cast(pl.Float64)

    own = log.column("logger_column").map_batches(is_own, pl.Float64, is_elementwise=True)
    layout = Layout(log.name, "its own rows", (name,), (BY_ROW,), has_action=False, own_share=share)
    return KeyedTable(layout, {"own rows": own}, inline=(pl.col("own rows").alias(value(0)),))


def require_described(log: Log, loggers: Loggers, described: Collection[str]) -> None:
    """Where the log has no propensities, or one logger was named, the files must hold them all."""
    lacking = [name for name in loggers.shares if name not in described]
    if lacking and not (log.has_propensities and "logger_column" in log.roles):
        raise OpelintError(
            f"no policy is named {quoted(lacking)}, which wrote {log.name}."
            f"{suggest(lacking[0], described)} Add its scores or probabilities to the policy files."
        )


def open_other_log(source: Source, options: CheckOptions, what: str) -> Log:
    """One that the checked log's loggers did not write. Its own propensities come first."""
    options = replace(
        options, logger=None, logger_column=None, position_bias=None, conditional_propensity=None
    )
    with suppress(OpelintError):
        log = open_log(source, replace(options, propensity=None), what)
        if str(options.propensity) not in log.table.schema:
            return log
    return open_log(source, options, what)
