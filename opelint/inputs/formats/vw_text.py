"""Vowpal Wabbit's text formats: a line per event (`cb`), or a line per action (`cb_adf`)."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import polars as pl

from opelint.inputs.files import File, reading
from opelint.inputs.formats.decisions import Survey, first_fault
from opelint.inputs.formats.streaming import Block, blocks
from opelint.inputs.table import Table

LOOKS = (
    rb"(\s*('?\w+ ?)?\|.*\n)*+\s*"
    rb"((ccb |slates )?shared\b|shared\s+|(ca |(\d+ )*)\d+:[-+.\d]|[A-Za-z_]\w*:[-+.\d]+:[.\d])"
    rb"[^,;\t\n]*\t?\|"
)
MIN_UNLIKELY = 10
"""So many choices of a probability up to 1/2 do not all fall on the first line by chance."""

_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_LABEL = rf"[0-9]{{1,18}}(?::{_NUMBER}){{0,2}}"
_OBSERVED = r"([0-9]+):([^\s:]+):([^\s:]+)"
_TAG = r"(^|\s)('\S*\s*|[^\s:]+)$"
"""A tag starts with an apostrophe, or touches the bar."""
_LAST_BLANK_LINE = re.compile(rb"(?s).*\n[ \t\r]*\n")
_STARTS_EVENT = pl.col("event").diff().fill_null(1) != 0
_UNLABELLED = pl.when(pl.col("propensity").is_null()).then(pl.lit("events without a label"))


def read(files: Sequence[File]) -> list[Table]:
    with reading(files[0].name):
        is_multi_line = _is_multi_line(files[0])
    return _read_multi_line(files) if is_multi_line else _read_one_line(files)


def _read_multi_line(files: Sequence[File]) -> list[Table]:
    survey = Survey(_multi_line).read(files)
    notes: tuple[str, ...] = ()
    if not survey.filled["not_first"] and survey.filled["unlikely"] >= MIN_UNLIKELY:
        survey = Survey(partial(_multi_line, by_features=True)).read(files)
        notes = (
            "The chosen line is first in every event, so line numbers are not ids. "
            "Each action is named by its features: the text after its first '|'.",
        )
    columns = survey.columns()
    for sign in ("not_first", "unlikely"):
        columns.pop(sign, None)
    return survey.tables(columns, notes)


def _read_one_line(files: Sequence[File]) -> list[Table]:
    survey = Survey(_one_line).read(files)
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
    return 2 * (runs["observed"] <= 1).sum() > runs.height and (runs["len"] > 1).any()


def _lines(block: Block) -> pl.DataFrame:
    """The lines that are not blank, with their labels taken apart."""
    text, label = pl.col("text"), pl.col("label")
    halves = text.str.splitn("|", 2).struct
    parts = label.str.extract_groups(_OBSERVED).struct
    lines = (
        pl.LazyFrame({"text": block.text().split("\n")})
        .with_row_index("line", block.first_line)
        .with_columns(text.str.strip_chars())
        .with_columns(event=(text == "").cum_sum())
        .filter(text != "")
        .with_columns(
            head=halves[0],
            label=halves[0].str.replace(_TAG, ""),
            features=halves[1],
            is_shared=text.str.contains(r"^shared\s"),
        )
        .with_columns(
            observed=label.str.count_matches(_OBSERVED),
            number=parts[0].cast(pl.Int64, strict=False),
            reward=0.0 - parts[1].cast(pl.Float64, strict=False),
            propensity=parts[2].cast(pl.Float64, strict=False),
        )
        .collect()
    )
    is_other = text.str.contains(r"^(ccb|slates|ca)\s")
    is_touching = pl.col("head").str.contains(rf"^shared$|(^|\s)[0-9]+(:{_NUMBER}){{2}}$")
    is_well_formed = pl.col("is_shared") | label.str.contains(rf"^({_LABEL}(\s+|$))*$")
    faults = {
        "ccb, slates and ca are other problem types. Only cb and cb_adf logs are read": is_other,
        "the line has no '|' before its features": pl.col("features").is_null(),
        "the label touches the '|', so vw takes it for a tag. Put a space there": is_touching,
        "vw ignores a label before a tab. Use spaces": pl.col("head").str.contains("\t"),
        "the label is not action:cost:probability, all in numbers": ~is_well_formed,
        "more than one label has a probability": pl.col("observed") > 1,
    }
    _check(block, lines, faults)
    return lines


def _one_line(file: File) -> Iterator[pl.DataFrame]:
    for block in blocks(file):
        lines = _lines(block)
        listed = pl.col("label").str.replace_all(r":\S*", "").str.extract_all("[0-9]+")
        listed = listed.cast(pl.List(pl.Int64))
        faults = {
            "a 'shared' line in a log that has one line per event": pl.col("is_shared"),
            "actions start at 1 in a log that has one line per event": pl.col("number") == 0,
            "the label lists an action twice, as for --eval, which is not read. Move the evaluated "
            "policy's actions to a policy file": listed.list.n_unique() < listed.list.len(),
        }
        _check(block, lines, faults)
        yield lines.select(
            pl.col("number").alias("action"),
            "reward",
            "propensity",
            available_actions=pl.when(listed.list.len() > 1).then(listed),
            left_out=_UNLABELLED,
        )


def _multi_line(file: File, by_features: bool = False) -> Iterator[pl.DataFrame]:
    is_action = ~pl.col("is_shared")
    is_chosen = is_action & (pl.col("observed") == 1)
    place, chosen = _so_far(is_action), pl.when(is_chosen)
    remedy = "Put a blank line between events"
    faults = {
        f"'shared' is not first in its event. {remedy}": ~is_action & ~_STARTS_EVENT,
        f"the event has a second label. {remedy}; or, with a line per event, count actions "
        "from 1": _so_far(is_chosen) > 1,
    }
    for block in blocks(file, _after_last_event, record="event"):
        lines = _lines(block)
        _check(block, lines, faults)
        events = (
            lines.select(
                "event",
                size=place,
                action=chosen.then(place),
                reward=chosen.then("reward"),
                propensity=chosen.then("propensity"),
            )
            .group_by("event", maintain_order=True)
            .max()
            .with_columns(
                available_actions=pl.int_ranges(1, pl.col("size") + 1),
                not_first=pl.when(pl.col("action") > 1).then(True),
                unlikely=pl.when(pl.col("propensity") <= 0.5).then(True),
                left_out=_UNLABELLED,
            )
        )
        if by_features:
            names = _names(lines)
            events = events.with_columns(available_actions=names, action=names.list.first())
        yield events.drop("event", "size")


def _names(lines: pl.DataFrame) -> pl.Series:
    """Each event's actions by their features. Equal lines stay apart, as they do for vw."""
    name = pl.col("name")
    copy = pl.int_range(1, pl.len() + 1).over("event", "is_shared", "name")
    text = pl.col("features").str.replace_all(r"\s+", " ").str.strip_chars()
    return (
        lines.with_columns(name=text.replace("", "(no features)"))
        .with_columns(name=pl.when(copy > 1).then(pl.format("{} #{}", name, copy)).otherwise(name))
        .group_by("event", maintain_order=True)
        .agg(name.filter(~pl.col("is_shared")))["name"]
    )


def _so_far(flag: pl.Expr) -> pl.Expr:
    """The number of lines with `flag` in this event, up to and with this one."""
    total = flag.cast(pl.Int64).cum_sum()
    return total - pl.when(_STARTS_EVENT).then(total - flag).forward_fill()


def _after_last_event(data: bytes) -> int:
    found = _LAST_BLANK_LINE.match(data)
    return found.end() if found else 0


def _check(block: Block, lines: pl.DataFrame, faults: Mapping[str, pl.Expr]) -> None:
    if fault := first_fault(lines, faults):
        raise block.file.fault(f"in Vowpal Wabbit text, {fault[1]}", lines["line"][fault[0]])
