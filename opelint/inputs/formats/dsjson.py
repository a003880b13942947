"""Vowpal Wabbit's DSJSON, as Azure Personalizer and the reinforcement_learning library log it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from opelint.inputs.files import File
from opelint.inputs.formats import jsonl
from opelint.inputs.formats.decisions import Survey, first_fault
from opelint.inputs.formats.streaming import Block, blocks, each_block
from opelint.inputs.table import Table
from opelint.words import count

_PLAIN_LABEL = rb'"_label"\s*:\s*("[\w ]+:[-+.\d]+:|\{\s*"(Action|Cost|Probability)")'
LOOKS = (
    rb'(?s)\s*[{\[].*?("(_label_(cost|Action|ca)|_skipLearn|_slots|RewardValue)"\s*:|%b)'
    % _PLAIN_LABEL
)
ROUNDING = 1e-3
"""The share by which two printings of one probability may differ."""

_FIELDS = {
    "_label_cost": pl.Float64,
    "_original_label_cost": pl.Float64,
    "_label_probability": pl.Float64,
    "_label_Action": pl.Int64,
    "_labelIndex": pl.Int64,
    "_skipLearn": pl.Boolean,
    "a": pl.List(pl.Int64),
    "_ba": pl.List(pl.Int64),
    "p": pl.List(pl.Float64),
    # Only the number of actions is wanted, not their features.
    "c": pl.Struct({"_multi": pl.List(pl.Struct({"_tag": pl.String}))}),
    "pdrop": pl.Float64,
    "Timestamp": pl.String,
    "EventId": pl.String,
    "RewardValue": pl.String,
}
_OTHER_PROBLEMS = {
    b"_slots": "a conditional contextual bandit or slates event",
    b"_label_ca": "a continuous-action event",
}
_PLAIN_JSON = (
    "Vowpal Wabbit's --json format is not read. Write the log as DSJSON, with lists 'a' and 'p', "
    "or as Vowpal Wabbit text"
)
_CHECKPOINT = re.compile(rb"\n\[[^\n]*")
_IS_DECISION = pl.col("left_out").is_null()


def read(files: Sequence[File]) -> list[Table]:
    survey = Survey(_records).read(files)
    columns = survey.columns()
    if "row_weight" in columns:
        columns["row_weight"] = pl.col("row_weight").fill_null(1.0)
    notes = []
    if columns.pop("from_zero", None) is not None:
        notes.append(
            f"List 'a' counts from 0 in {count(survey.filled['from_zero'], 'event')}. "
            "Its actions were renumbered from 1, as _label_Action counts them."
        )
    if imitated := survey.filled["served_action"]:
        notes.append(
            f"The log was written in apprentice mode: in at least {count(imitated, 'event')} "
            "_label_cost is an imitation signal, so rewards are taken from _original_label_cost. "
            "That mode served the baseline action, whichever was sampled, so it says nothing "
            "about the others. Evaluate on a log from online mode."
        )
    return survey.tables(columns, tuple(notes))


def _records(file: File) -> Iterator[pl.DataFrame]:
    return each_block(_block_records, blocks(file))


def _block_records(block: Block) -> pl.DataFrame:
    # polars finds bytes faster than Python, and lets other threads run.
    holds = pl.Series([b"\n" + block.data]).bin.contains
    for key, problem in _OTHER_PROBLEMS.items():
        if holds(key).item() and (found := re.search(rb'"%b"\s*:' % key, block.data)):
            problem = f"{key.decode()} marks {problem}. Only contextual bandit DSJSON is read"
            raise block.fault_at(found.start(), problem)
    if holds(b'"_label"').item() and (found := re.search(_PLAIN_LABEL, block.data)):
        raise block.fault_at(found.start(), _PLAIN_JSON)
    if not holds(b"\n[").item():
        return _parse(block)
    data, checkpoints = _CHECKPOINT.subn(b"\n", b"\n" + block.data)
    records = _parse(replace(block, data=data[1:]))
    reason = pl.lit("checkpoint lines")
    return pl.concat([records, records.clear(checkpoints).with_columns(left_out=reason)])


def _parse(block: Block) -> pl.DataFrame:
    actions, probabilities = pl.col("actions"), pl.col("p")
    cost, real_cost, pdrop = pl.col("_label_cost"), pl.col("_original_label_cost"), pl.col("pdrop")
    shift = pl.col("from_zero").cast(pl.Int64)
    place = (actions - pl.col("action")).list.eval(pl.element() == 0).list.arg_max()
    records = (
        jsonl.parse(block, partial(jsonl.decode, schema=_FIELDS))
        .with_columns(from_zero=pl.col("a").list.contains(0))
        .with_columns(actions=pl.col("a") + shift)
        .with_columns(
            action=pl.coalesce("_label_Action", pl.col("_labelIndex") + 1, actions.list.first()),
            left_out=pl.when("_skipLearn")
            .then(pl.lit("events marked _skipLearn"))
            .when(cost.is_null() & pl.col("RewardValue").is_not_null())
            .then(pl.lit("rewards without a decision")),
        )
        .with_columns(propensity=probabilities.list.get(place, null_on_oob=True))
    )
    if fault := first_fault(records.filter(_IS_DECISION), _faults()):
        row = records.select(_IS_DECISION.arg_true()).to_series()[fault[0]]
        lines = [n for n, line in enumerate(block.data.split(b"\n")) if line.strip()]
        raise block.file.fault(
            f"in Vowpal Wabbit DSJSON, {fault[1]}", block.first_line + lines[row]
        )
    # Unless the event names another, the baseline is the first action that the caller listed.
    baseline = (pl.col("_ba").list.first() + shift).fill_null(1)
    return records.select(
        "action",
        reward=0.0 - pl.coalesce(real_cost, cost),
        propensity="propensity",
        timestamp="Timestamp",
        event_id="EventId",
        row_weight=pl.when(pdrop > 0).then(1 / (1 - pdrop)),
        served_action=pl.when(real_cost != cost).then(baseline),
        available_actions=actions,
        logging_distribution=probabilities,
        from_zero=pl.when("from_zero").then(True),
        left_out="left_out",
    )


def _faults() -> dict[str, pl.Expr]:
    actions, action, index = pl.col("actions"), pl.col("action"), pl.col("_labelIndex")
    size, pdrop = actions.list.len(), pl.col("pdrop")
    described = pl.col("c").struct["_multi"].list.len()
    # A writer may list the actions' features in the order of 'a'.
    is_ranked = ~pl.col("from_zero") & actions.list.get(index, null_on_oob=True).eq_missing(action)

    def label_differs(probability: pl.Expr) -> pl.Expr:
        return (pl.col("_label_probability") - probability).abs() > ROUNDING * probability + 1e-6

    # One writer folds pdrop into the label's probability, and another does not.
    propensity = pl.col("propensity")
    differs = label_differs(propensity) & label_differs(propensity * (1 - pdrop.fill_null(0)))
    return {
        f"the event has no list 'a' of actions. {_PLAIN_JSON}": size.fill_null(0) == 0,
        "the event has no list 'p' of probabilities": pl.col("p").is_null(),
        "'a' and 'p' differ in length": size != pl.col("p").list.len(),
        "'a' and '_multi' differ in length. List every action in both": (described > 0)
        & (described != size),
        "'a' repeats an action or holds null": actions.list.drop_nulls().list.n_unique() != size,
        "the labelled action is not in 'a'": ~actions.list.contains(action),
        "_label_Action and _labelIndex name different actions. Count the first from 1 and the "
        "second from 0": (action != index + 1) & ~is_ranked,
        "pdrop must be at least 0 and below 1": ~pdrop.is_between(0, 1, closed="left"),
        "_label_probability and the action's entry in 'p' differ by more than pdrop explains. "
        "Write 'p' in the order of 'a'": differs,
    }
