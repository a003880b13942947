"""Vowpal Wabbit's text formats: a line per event (`cb`), or a line per action (`cb_adf`)."""

import re
from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from opelint.inputs.files import File, reading
from opelint.inputs.formats.decisions import Survey, first_fault
from opelint.inputs.formats.streaming import Block, after_last_line, blocks
from opelint.inputs.table import Table

LOOKS = (
    rb"(\s*\|.*\n)*\s*((ccb |slates )?shared\b[^,;\t\n]*|(ca )?\d+(:[-+.\deE]+){1,2}[^,;\t\n]*)\|"
)

_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_LABEL = rf"[0-9]{{1,18}}(?::{_NUMBER}){{0,2}}"
_OBSERVED = r"([0-9]+):([^\s:]+):([^\s:]+)"
_TAG = r"(^|\s)('\S*\s*|[^\s:]+)$"
"""A tag starts with an apostrophe, or touches the bar."""
_LAST_BLANK_LINE = re.compile(rb"(?s).*\n[ \t\r]*\n")
_UNLABELLED = pl.when(pl.col("propensity").is_null()).then(pl.lit("events without a label"))


def read(files: Sequence[File]) -> list[Table]:
    with reading(files[0].name):
        is_multi_line = _is_multi_line(files[0])
    survey = Survey(_multi_line if is_multi_line else _one_line).read(files)
    columns = survey.columns()
    if "available_actions" in columns:
        # An event that lists no actions could take any.
        every = pl.lit(sorted(survey.actions), pl.List(pl.Int64))
        columns["available_actions"] = pl.col("available_actions").fill_null(every)
    return survey.tables(columns)


def _is_multi_line(file: File) -> bool:
    """Whether runs of lines mostly hold one label, as an event of `cb_adf` does."""
    block = next(blocks(file), None)
    lines = _lines(block) if block else pl.DataFrame()
    if lines.is_empty():
        return False
    if lines["is_shared"].any() or (lines["number"] == 0).any():
        return True
    runs = lines.group_by("event").agg(pl.len(), pl.col("observed").sum())
    return bool(
        runs.select((pl.col("observed") <= 1).mean() > 0.5).item() and (runs["len"] > 1).any()
    )


def _lines(block: Block) -> pl.DataFrame:
    """The lines that are not blank, with their labels taken apart."""
    text, label = pl.col("text"), pl.col("label")
    lines = pl.DataFrame({"text": block.text().split("\n")}).with_row_index(
        "line", block.first_line
    )
    parts = label.str.extract_groups(_OBSERVED).struct
    lines = (
        lines.lazy()
        .with_columns(text.str.strip_chars())
        .with_columns(event=(text == "").cum_sum())
        .filter(text != "")
        .with_columns(
            label=text.str.splitn("|", 2).struct[0].str.replace(_TAG, ""),
            is_shared=text.str.contains(r"^shared\b"),
        )
        .with_columns(
            observed=label.str.count_matches(_OBSERVED),
            number=parts[0].cast(pl.Int64, strict=False),
            reward=0.0 - parts[1].cast(pl.Float64, strict=False),
            propensity=parts[2].cast(pl.Float64, strict=False),
        )
        .collect()
    )
    is_action = ~pl.col("is_shared")
    _check(
        block,
        lines,
        {
            "ccb, slates and ca are other problem types. Only contextual bandit logs are read": (
                text.str.contains(r"^(ccb|slates|ca)\s")
            ),
            "the line has no '|' before its features": is_action
            & ~text.str.contains("|", literal=True),
            "the label is not action:cost:probability": is_action
            & ~label.str.contains(rf"^({_LABEL}(\s+|$))*$"),
            "more than one label has a probability": pl.col("observed") > 1,
        },
    )
    return lines


def _one_line(file: File) -> Iterator[pl.DataFrame]:
    for block in blocks(file, after_last_line):
        lines = _lines(block)
        faults = {
            "a 'shared' line in a log that has one line per event": pl.col("is_shared"),
            "actions start at 1 in a log that has one line per event": pl.col("number") == 0,
        }
        _check(block, lines, faults)
        listed = pl.col("label").str.replace_all(r":\S*", "").str.extract_all("[0-9]+")
        listed = listed.cast(pl.List(pl.Int64)).list.unique(maintain_order=True)
        yield lines.select(
            pl.col("number").alias("action"),
            "reward",
            "propensity",
            available_actions=pl.when(listed.list.len() > 1).then(listed),
            left_out=_UNLABELLED,
        )


def _multi_line(file: File) -> Iterator[pl.DataFrame]:
    for block in blocks(file, _after_last_event, record="event"):
        lines = _lines(block)
        is_action, is_labelled = ~pl.col("is_shared"), pl.col("observed") == 1
        starts = pl.col("event").diff().fill_null(1) != 0

        def so_far(flag: pl.Expr, starts: pl.Expr = starts) -> pl.Expr:
            """The number of lines with `flag` in this event, up to and with this one."""
            total = flag.cum_sum()
            return total - pl.when(starts).then(total - flag).forward_fill()

        faults = {
            "'shared' is not first in its event. Put a blank line between events": ~is_action
            & ~starts,
            "the event has a second label. Put a blank line between events": so_far(
                is_labelled & is_action
            )
            > 1,
        }
        _check(block, lines, faults)
        chosen = pl.when(is_labelled & is_action)
        events = (
            lines.select(
                "event",
                size=so_far(is_action).cast(pl.Int64),
                action=chosen.then(so_far(is_action).cast(pl.Int64)),
                reward=chosen.then("reward"),
                propensity=chosen.then("propensity"),
            )
            .group_by("event", maintain_order=True)
            .max()
        )
        yield events.select(
            "action",
            "reward",
            "propensity",
            available_actions=pl.int_ranges(1, pl.col("size") + 1),
            left_out=_UNLABELLED,
        )


def _after_last_event(data: bytes) -> int:
    found = _LAST_BLANK_LINE.match(data)
    return found.end() if found else 0


def _check(block: Block, lines: pl.DataFrame, faults: Mapping[str, pl.Expr]) -> None:
    if fault := first_fault(lines, faults):
        raise block.file.fault(fault[1], lines["line"][fault[0]])
