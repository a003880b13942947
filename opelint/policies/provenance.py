"""Recognising the rows that a policy or a model was fitted on."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import PurePath
from typing import Any, Self

import numpy as np
import polars as pl

from opelint.arrays import Ints
from opelint.engine.batch import Batch
from opelint.engine.index import ABSENT, Index
from opelint.engine.local import Engine
from opelint.engine.profile import Profile
from opelint.errors import OpelintError
from opelint.facts.policy_table import Training
from opelint.inputs.hashing import combine, mix, stable_hash
from opelint.inputs.ids import MISSING
from opelint.inputs.keyed import KeyedTable
from opelint.inputs.log import Log
from opelint.inputs.numbers import is_text
from opelint.inputs.respelling import without_zero_decimals
from opelint.inputs.scan import ROW
from opelint.words import moment

FORMAT = 1
PROBES = 128
SAME_LOG = 0.9
"""Unrelated logs may number their rows or events alike, but do not agree in this share of them."""
_ANCHORS = ("event_id", "timestamp", ROW)

Probe = tuple[int, int]


@dataclass(frozen=True)
class Fingerprint:
    """A log's period and a few of its rows. It is stored in policy files, as JSON."""

    source: str
    period: tuple[int, int] | None
    """In microseconds."""
    anchor: str
    """What finds a row again: the first of event id, time and row number that the log has."""
    probes: list[Probe]
    """A row's anchor and a hash of its decision. The earliest and the latest are among them."""
    format: int = FORMAT

    def to_json(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str, where: str) -> Self:
        try:
            fields = json.loads(text)
            probes = np.array(fields.pop("probes"), dtype=np.int64).reshape(-1, 2).tolist()
            if fields["period"] is not None:
                start, end = map(int, fields["period"])
                fields["period"] = start, end
            found = cls(**fields, probes=[(anchor, decision) for anchor, decision in probes])
            if found.format == FORMAT and found.probes and found.anchor in _ANCHORS:
                return found
        except (ValueError, TypeError, KeyError, AttributeError, OverflowError):
            pass
        raise OpelintError(
            f"{where}: column 'trained_on' is not a record that this version of 'opelint derive' "
            "writes. Derive the policy again, or rename the column if it is your own."
        )


def take_fingerprint(engine: Engine, log: Log, profile: Profile) -> Fingerprint:
    anchor, times = next(name for name in _ANCHORS if _has(log, profile, name)), profile.time_span
    step = partial(_probes, log.missing_reward, anchor, PROBES / max(profile.used_rows, 1))
    found = engine.fold("Fingerprinting", log.scan(["timestamp"]), step) or {}
    ends = [probe for _, probe in sorted(found["ends"])]
    probes = sorted({*found["sample"], *ends[:1], *ends[-1:]})
    period = (int(times.low), int(times.high)) if times else None
    return Fingerprint(PurePath(log.name).name, period, anchor, probes)


def recognise_rows(engine: Engine, log: Log, profile: Profile, known: Fingerprint) -> Training:
    start, end = map(moment, known.period) if known.period else (None, None)
    return Training(known.source, start, end, _shares_rows(engine, log, profile, known))


def _shares_rows(engine: Engine, log: Log, profile: Profile, known: Fingerprint) -> bool | None:
    times, overlaps = profile.time_span, None
    if known.period and times:
        overlaps = known.period[0] <= times.high and times.low <= known.period[1]
    if overlaps is False or not _has(log, profile, known.anchor):
        return overlaps
    anchors, decisions = np.array(known.probes, dtype=np.int64).T
    wanted = Index.of(anchors)[0], Index.of(combine([anchors, decisions], len(anchors)))[0]
    step = partial(_matches, log.missing_reward, known.anchor, wanted)
    found = engine.fold("Comparing", log.scan(["timestamp"]), step) or {}
    anchored, matched = (len(set(found[kind])) for kind in ("anchored", "matched"))
    if known.anchor == "timestamp":
        return matched > 0 or not ((times.low <= anchors) & (anchors <= times.high)).any()
    if matched and matched >= SAME_LOG * anchored:
        return True
    # Sorting or filtering a log changes its row numbers, so they cannot clear it.
    return None if known.anchor == ROW else False


def _has(log: Log, profile: Profile, anchor: str) -> bool:
    if anchor == "timestamp":
        return bool(profile.time_span)
    return anchor == ROW or (anchor in log.roles and anchor not in profile.empty_roles)


def _identify(
    missing_reward: float | None, anchor: str, frame: pl.DataFrame
) -> tuple[Batch, Ints, Ints]:
    """The rows that have an anchor, their anchors, and the hashes of their decisions."""
    # Records of format 1 take `3,0` for 3, and stored ones must still match.
    ids = [name for name in ("action", "position", "event_id") if name in frame.columns]
    frame = frame.with_columns(
        without_zero_decimals(pl.col(name)) for name in ids if is_text(frame.schema[name])
    )
    batch = Batch(frame, missing_reward, stable_hash).usable()
    batch = batch.where(batch.codes(anchor) != MISSING)
    propensity = batch.propensity.astype(np.float32).view(np.int32).astype(np.int64)
    decision = mix(combine([batch.action, batch.position, propensity], len(batch)))
    return batch, batch.codes(anchor), (decision >> np.uint64(40)).view(np.int64)


def _probes(
    missing_reward: float | None, anchor: str, share: float, frame: pl.DataFrame
) -> dict[str, list[Any]]:
    batch, anchors, decisions = _identify(missing_reward, anchor, frame)
    order = batch.codes("timestamp" if batch.has("timestamp") else ROW)
    ends = [order.argmin(), order.argmax()] if len(batch) else []
    sample = np.flatnonzero(batch.sample(share))
    return {
        "sample": [(anchors.item(at), decisions.item(at)) for at in sample],
        "ends": [(order.item(at), (anchors.item(at), decisions.item(at))) for at in ends],
    }


def _matches(
    missing_reward: float | None, anchor: str, wanted: tuple[Index, Index], frame: pl.DataFrame
) -> dict[str, list[int]]:
    """The probes' anchors that occur in a batch, and those that occur with their decision."""
    _, anchors, decisions = _identify(missing_reward, anchor, frame)
    known = wanted[0].find(anchors) != ABSENT
    anchors, decisions = anchors[known], decisions[known]
    same = wanted[1].find(combine([anchors, decisions], len(anchors))) != ABSENT
    return {"anchored": np.unique(anchors).tolist(), "matched": np.unique(anchors[same]).tolist()}


def with_cutoffs(
    recorded: Mapping[str, Training], cutoffs: Mapping[str, int], profile: Profile
) -> dict[str, Training]:
    """Add what the user declared, which cannot clear a policy whose own record shows overlap."""
    found, times = dict(recorded), profile.time_span
    for name, cutoff in cutoffs.items():
        if name not in found or not found[name].shares_rows:
            overlaps = times.low <= cutoff if times else None
            next_second = moment(cutoff + 1_000_000)
            found[name] = Training("--trained-until", None, moment(cutoff), overlaps, next_second)
    return found


def recognise_training(
    engine: Engine, log: Log, profile: Profile, tables: Sequence[KeyedTable]
) -> dict[str, Training]:
    found: dict[str, Training] = {}
    for table in tables:
        records = table.training or {}
        by_record = {
            record: recognise_rows(
                engine, log, profile, Fingerprint.from_json(record, table.layout.source)
            )
            for record in set(records.values())
        }
        found |= {name: by_record[record] for name, record in records.items()}
    return found
