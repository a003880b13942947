"""Metrics as users write them: `revenue`, `-unsubscribe`, `revenue/click`, `revenue:2%`."""

import math
from dataclasses import replace

import polars as pl

from opelint.errors import OpelintError
from opelint.facts.metric import Metric
from opelint.inputs.columns import ROW_SHAPES, recognise, require
from opelint.inputs.table import Table
from opelint.options.check import MAX_METRICS, QuestionOptions
from opelint.options.log import LogOptions


def parse_metric(text: str, table: Table, option: str) -> Metric:
    """A column with exactly that name wins over any other reading."""
    less_is_better = text.strip().startswith(("-", "−")) and text not in table.schema
    name = text.strip()[1:] if less_is_better else text
    if "/" not in name or recognise(table, [name], f"Give {option} its exact name."):
        column = _numeric(table, name, option)
        return Metric(column, column, less_is_better=less_is_better)
    splits = [(name[:at], name[at + 1 :]) for at, letter in enumerate(name) if letter == "/"]
    exact = (parts for parts in splits if all(part in table.schema for part in parts))
    above, below = (_numeric(table, part, option) for part in next(exact, splits[0]))
    return Metric(f"{above}/{below}", above, below, less_is_better)


def with_further_metrics(
    goal: Metric, table: Table, options: QuestionOptions
) -> tuple[Metric, ...]:
    """The goal first. A metric that is named twice is measured once."""
    metrics = {goal.name: goal}
    given = [parse_metric(text, table, "--metric") for text in options.metric]
    for metric in (*given, *(_parse_guardrail(text, table) for text in options.guardrail)):
        earlier = metrics.get(metric.name, metric)
        if earlier.direction != metric.direction or earlier.margin not in (None, metric.margin):
            raise OpelintError(
                f"'{metric.name}' is given twice, with different signs or margins. Give it once, "
                f"as -{metric.name} if less is better."
            )
        metrics[metric.name] = metric
    if len(metrics) > MAX_METRICS:
        raise OpelintError(f"{len(metrics)} metrics are over the limit of {MAX_METRICS}.")
    return tuple(metrics.values())


def named_metrics(table: Table, options: LogOptions) -> tuple[Metric | None, list[str]]:
    """The goal and the columns of all metrics that the options name, whatever those hold."""
    names = replace(table, schema=pl.Schema(dict.fromkeys(table.schema, pl.String())))
    goal = parse_metric(options.reward, names, "--reward") if options.reward else None
    metrics = [goal] if goal else []
    if isinstance(options, QuestionOptions):
        metrics += [parse_metric(text, names, "--metric") for text in options.metric]
        metrics += [_parse_guardrail(text, names) for text in options.guardrail]
    return goal, [name for each in metrics for name in (each.column, each.denominator) if name]


def _parse_guardrail(text: str, table: Table) -> Metric:
    name, colon, margin = text.rpartition(":")
    if not colon or text in table.schema or text.removeprefix("-") in table.schema:
        name, margin = text, "0"
    try:
        share = float(margin.strip().removesuffix("%")) / 100
    except ValueError:
        share = math.nan
    # A bare 0.02 could be a share, a percentage or an amount.
    if not 0 <= share < math.inf or (share and not margin.strip().endswith("%")):
        raise OpelintError(
            f"the margin of --guardrail {text} must be a percentage of the baseline's value, "
            f"as in {name}:2%."
        )
    return replace(parse_metric(name, table, "--guardrail"), margin=share)


def _numeric(table: Table, name: str, option: str) -> str:
    column = require(table, name, option)
    if table.schema[column].is_nested():
        raise OpelintError(
            f"{table.name}: column '{column}' holds {table.schema[column]}, but {option} needs one "
            f"value per row. {ROW_SHAPES}"
        )
    return column
