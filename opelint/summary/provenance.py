"""Recognising the rows that a policy or a model was fitted on."""

import json
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import PurePath
from typing import Self

import numpy as np
import polars as pl

from opelint.arrays import Ints
from opelint.errors import OpelintError
from opelint.inputs.ids import MISSING, combine, mix
from opelint.inputs.log import Log
from opelint.summary.batch import Batch
from opelint.summary.engine import Engine
from opelint.summary.index import ABSENT, Index
from opelint.summary.profile import Profile
from opelint.words import moment

FORMAT = 1
PROBES = 128
SAME_FILE = 0.9
"""Rows of unrelated logs match by number now and then; this share of them does not."""


@dataclass(frozen=True)
class Fingerprint:
    """A log's period and a few of its rows. It is stored in policy files, as JSON."""

    source: str
    rows: int
    timed: bool
    probes: list[tuple[int, int]]
    """A row's time in microseconds, or else its number, and a hash of its decision. The first
    and the last row are among them."""
    format: int = FORMAT

    def to_json(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str, where: str) -> Self:
        try:
            fields = json.loads(text)
            probes = np.array(fields.pop("probes"), dtype=np.int64).reshape(-1, 2)
            found = cls(**fields, probes=[(when, what) for when, what in probes.tolist()])
            if found.format == FORMAT and found.probes:
                return found
        except (ValueError, TypeError, KeyError, AttributeError, OverflowError):
            pass
        raise OpelintError(
            f"{where}: column 'trained_on' is not a record that this version of 'opelint derive' "
            "writes. Derive the policy again, or rename the column if it is your own."
        )


@dataclass(frozen=True)
class Training:
    source: str
    start: str | None
    end: str | None
    shares_rows: bool | None
    """Whether the log at hand may hold those rows; `None` if there is no telling."""


def take_fingerprint(engine: Engine, log: Log, profile: Profile) -> Fingerprint:
    timed = bool(profile.time_span)
    step = partial(_probes, log.missing_reward, timed, PROBES / max(profile.used_rows, 1))
    found = engine.fold("Fingerprinting", log.scan(["timestamp"]), step) or {}
    ends = sorted(found["ends"])
    probes = sorted({*found["sample"], *ends[:1], *ends[-1:]})
    return Fingerprint(PurePath(log.name).name, profile.rows, timed, probes)


def recognise_rows(engine: Engine, log: Log, profile: Profile, known: Fingerprint) -> Training:
    when, what = np.array(known.probes, dtype=np.int64).T
    period = [moment(int(time)) if known.timed else None for time in (when.min(), when.max())]
    if known.timed and not profile.time_span:
        return Training(known.source, period[0], period[1], None)
    low, high = (
        (profile.time_span.low, profile.time_span.high) if known.timed else (1, profile.rows)
    )
    shares_rows = bool(when.min() <= high and low <= when.max())
    inside = (low <= when) & (when <= high)
    if shares_rows and inside.any():
        wanted, _ = Index.of(combine([when[inside], what[inside]], 0))
        step = partial(_matches, log.missing_reward, known.timed, wanted)
        matched = len(set(engine.fold("Comparing", log.scan(["timestamp"]), step) or []))
        shares_rows = matched > 0 if known.timed else matched >= SAME_FILE * len(wanted)
    return Training(known.source, period[0], period[1], shares_rows)


def _identify(
    missing_reward: float | None, timed: bool, frame: pl.DataFrame
) -> tuple[Batch, Ints, Ints]:
    batch = Batch(frame, missing_reward).usable()
    if timed:
        batch = batch.where(batch.codes("timestamp") != MISSING)
    propensity = batch.propensity.astype(np.float32).view(np.int32).astype(np.int64)
    decision = mix(combine([batch.action, batch.position, propensity], len(batch)))
    return (
        batch,
        batch.codes("timestamp" if timed else "row"),
        (decision >> np.uint64(40)).view(np.int64),
    )


def _probes(
    missing_reward: float | None, timed: bool, share: float, frame: pl.DataFrame
) -> dict[str, list[tuple[int, int]]]:
    batch, when, what = _identify(missing_reward, timed, frame)
    ends = [when.argmin(), when.argmax()] if len(batch) else []
    chosen = {"sample": list(np.flatnonzero(batch.sample(share))), "ends": ends}
    return {kind: [(when.item(at), what.item(at)) for at in rows] for kind, rows in chosen.items()}


def _matches(
    missing_reward: float | None, timed: bool, wanted: Index, frame: pl.DataFrame
) -> list[int]:
    _, when, what = _identify(missing_reward, timed, frame)
    found = wanted.find(combine([when, what], len(when)))
    return list(set(found[found != ABSENT].tolist()))
