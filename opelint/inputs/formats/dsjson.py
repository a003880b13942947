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

LOOKS = rb'(?s)\s*[{\[].*?"(_label_(cost|Action|ca)|_skipLearn|_slots|RewardValue)"\s*:'

_FIELDS = {
    "_label_cost": pl.Float64,
    "_original_label_cost": pl.Float64,
    "_label_Action": pl.Int64,
    "_labelIndex": pl.Int64,
    "_skipLearn": pl.Boolean,
    "a": pl.List(pl.Int64),
    "p": pl.List(pl.Float64),
    "pdrop": pl.Float64,
    "Timestamp": pl.String,
    "EventId": pl.String,
    "RewardValue": pl.String,
}
_OTHER_PROBLEMS = {
    b"_slots": "a conditional contextual bandit or slates event",
    b"_label_ca": "a continuous-action event",
}
_CHECKPOINT = re.compile(rb"\n\[[^\n]*")


def read(files: Sequence[File]) -> list[Table]:
    survey = Survey(_records).read(files)
    columns = survey.columns()
    if "row_weight" in columns:
        columns["row_weight"] = pl.col("row_weight").fill_null(1.0)
    if columns.pop("imitated", None) is None:
        return survey.tables(columns)
    note = (
        f"The log was written in apprentice mode: in {count(survey.filled['imitated'], 'event')} "
        "_label_cost is an imitation signal, so rewards are taken from _original_label_cost. "
        "The action that was served may be the baseline's, not the sampled one; such a reward "
        "says nothing about the sampled action."
    )
    return survey.tables(columns, (note,))


def _records(file: File) -> Iterator[pl.DataFrame]:
    return each_block(_block_records, blocks(file))


def _block_records(block: Block) -> pl.DataFrame:
    for key, problem in _OTHER_PROBLEMS.items():
        if key in block.data and (found := re.search(rb'"%b"\s*:' % key, block.data)):
            problem = f"{key.decode()} marks {problem}. Only contextual bandit logs are read"
            raise block.fault_at(found.start(), problem)
    data, checkpoints = _CHECKPOINT.subn(b"\n", b"\n" + block.data)
    records = _parse(replace(block, data=data[1:]))
    reason = pl.lit("checkpoint lines")
    return pl.concat([records, records.clear(checkpoints).with_columns(left_out=reason)])


def _parse(block: Block) -> pl.DataFrame:
    actions, probabilities = pl.col("a"), pl.col("p")
    cost, real_cost, pdrop = pl.col("_label_cost"), pl.col("_original_label_cost"), pl.col("pdrop")
    records = jsonl.parse(block, partial(jsonl.decode, schema=_FIELDS)).with_columns(
        action=pl.coalesce("_label_Action", pl.col("_labelIndex") + 1, actions.list.first()),
        left_out=pl.when("_skipLearn")
        .then(pl.lit("events marked _skipLearn"))
        .when(cost.is_null() & pl.col("RewardValue").is_not_null())
        .then(pl.lit("rewards without a decision")),
    )
    faults = {
        "the event has no list 'a' of actions": actions.list.len().fill_null(0) == 0,
        "the event has no list 'p' of probabilities": probabilities.is_null(),
        "'a' and 'p' differ in length": actions.list.len() != probabilities.list.len(),
        "'a' repeats an action or holds null": actions.list.drop_nulls().list.n_unique()
        != actions.list.len(),
        "the labelled action is not in 'a'": ~actions.list.contains(pl.col("action")),
        "pdrop must be at least 0 and below 1": ~pdrop.is_between(0, 1, closed="left"),
    }
    is_decision = pl.col("left_out").is_null()
    if fault := first_fault(records, {text: is_decision & holds for text, holds in faults.items()}):
        lines = [n for n, line in enumerate(block.data.split(b"\n")) if line.strip()]
        raise block.file.fault(fault[1], block.first_line + lines[fault[0]])
    # _label_probability is not used, since one writer folds pdrop into it.
    place = (actions - pl.col("action")).list.eval(pl.element() == 0).list.arg_max()
    return records.select(
        "action",
        reward=0.0 - pl.coalesce(real_cost, cost),
        propensity=probabilities.list.get(place, null_on_oob=True),
        timestamp="Timestamp",
        event_id="EventId",
        row_weight=pl.when(pdrop > 0).then(1 / (1 - pdrop)),
        available_actions=actions,
        logging_distribution=probabilities,
        imitated=pl.when(real_cost != cost).then(True),
        left_out="left_out",
    )
