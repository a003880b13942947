"""How to read a log: shared by every command that takes one."""

from dataclasses import dataclass
from typing import Any, Literal

from opelint.options.declare import Options, option

PANEL = "Log"


def _column(help: str) -> Any:
    return option(None, help, panel=PANEL, metavar="COLUMN")


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Options):
    """How bytes become a table."""

    log_format: Literal["parquet", "csv", "tsv", "jsonl", "arrow", "dsjson", "vw"] | None = option(
        None, "The log's format, where its extension does not tell.", panel=PANEL
    )
    encoding: str | None = option(
        None,
        "The encoding of a text log, if not UTF-8: utf-16, windows-1252.",
        panel=PANEL,
        metavar="NAME",
    )
    decimal_mark: Literal["point", "comma"] | None = option(
        None, "How to read 1,234 and 1.234, where a file does not tell.", panel=PANEL
    )
    date_order: Literal["day-first", "month-first"] | None = option(
        None, "How to read 01/02/2024, where a file does not tell.", panel=PANEL
    )
    time_unit: Literal["s", "ms", "us", "ns", "days"] | None = option(
        None, "The unit of numeric timestamps; days as spreadsheets count them.", panel=PANEL
    )


@dataclass(frozen=True, kw_only=True)
class LogOptions(ReadOptions):
    """Which column plays which role."""

    action: str | None = _column("The action that the logger chose.")
    reward: str | None = option(
        None,
        "The goal: a column, -column if less is better, or a ratio such as revenue/click.",
        panel=PANEL,
        metavar="METRIC",
        if_repeated="There is one goal; give the others with --metric or --guardrail.",
    )
    propensity: Any = option(
        None,
        "The logger's probability of that action; or a constant, as 1/50.",
        panel=PANEL,
        metavar="COLUMN",
    )
    conditional_propensity: str | None = _column("Its probability given the slots above it.")
    logger_column: str | None = _column("The name of the logger that wrote each row.")
    position: str | None = _column("The slot that the action filled.")
    timestamp: str | None = _column("When the decision was made.")
    event_id: str | None = _column("The impression that a row belongs to.")
    cluster: str | None = _column("The resampling unit, usually the user.")
    row_weight: str | None = _column("1 / keep rate, in a down-sampled log.")
    served_action: str | None = _column("The action that was really shown.")
    available_actions: str | None = _column("A list of each event's own actions.")
    logging_distribution: str | None = _column("A list of the logger's probabilities of those.")
    missing_reward: float | None = option(
        None, "The value of an empty reward or metric.", panel=PANEL, metavar="NUMBER"
    )
