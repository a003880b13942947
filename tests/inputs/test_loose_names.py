"""Names that give a role only where the values fit it."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from opelint import OpelintError
from opelint.inputs import loose_names
from opelint.inputs.log import open_log
from opelint.options.check import CheckOptions

ROWS = np.arange(900)
RANDOM = np.random.default_rng(0).integers(1_000_000, size=len(ROWS))
BASE = pl.DataFrame({"action": RANDOM % 100, "reward": ROWS % 2, "propensity": 0.01})
EPOCH = 1_700_000_000 + ROWS


def further(columns, **options):
    log = BASE.with_columns(pl.Series(*item) for item in columns.items())
    roles = open_log(log, CheckOptions.parse(options)).roles
    return {role: name for role, name in roles.items() if role not in BASE.columns}


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"request_id": ROWS}, {"event_id": "request_id"}),
        (
            {"requestId": ROWS % 300, "Rank": ROWS // 300},
            {"event_id": "requestId", "position": "Rank"},
        ),
        ({"rank": ROWS % 3 + 1}, {"position": "rank"}),
        ({"ts": EPOCH * 1_000, "time": EPOCH}, {"timestamp": "ts"}),
        ({"time": ROWS, "event_time": ["2024-01-31 10:00"] * 900}, {"timestamp": "event_time"}),
        ({"session_id": ROWS // 3, "visitor_id": ROWS // 9}, {"cluster": "visitor_id"}),
        ({"device_id": ROWS % 3, "session_id": ROWS // 3}, {"cluster": "session_id"}),
        ({"user_id": ROWS, "subject": ROWS // 3}, {"cluster": "user_id"}),
        ({"timestamp": ROWS, "ts": EPOCH}, {"timestamp": "timestamp"}),
        ({"event_id": ROWS // 3, "session_id": ROWS}, {"event_id": "event_id"}),
    ],
)
def test_names_that_fit(columns, expected):
    assert further(columns) == expected


@pytest.mark.parametrize(
    "columns",
    [
        {"time": RANDOM / 100},
        {"time": RANDOM % 9_000 + 40_000},
        {"time": [timedelta(days=20_000)] * 900},
        {"time": ["10:00"] * 900},
        {"time": ["01/02/2024"] * 900},
        {"time": [None] * 900},
        {"ts": [[1]] * 900, "rank": [[1]] * 900, "request_id": [[1]] * 900},
        {"rank": RANDOM / 1e6},
        {"rank": RANDOM % 5},
        {"rank": ROWS + 1},
        {"rank": ["gold", "silver"] * 450},
        {"request_id": ROWS // 2},
        {"request_id": [None] * 900},
        {"request_id": ROWS // 3, "rank": RANDOM % 3},
        {"device_id": ["phone", "tablet", "tv"] * 300},
        {"subject": [f"Offer {action}" for action in BASE["action"]]},
        {"action_probability": ROWS / 900},
    ],
)
def test_names_that_do_not_fit(columns):
    assert further(columns) == {}


def test_requests_that_repeat_far_apart(monkeypatch):
    monkeypatch.setattr(loose_names, "_GLANCE", 100)
    monkeypatch.setattr(loose_names, "_FAR_ROWS", 900)
    assert further({"request_id": ROWS % 450}) == {}


def test_a_column_with_another_use_keeps_it():
    assert further({"subject": ROWS // 9}, by="subject") == {}
    assert further({"rank": ROWS % 3}, metric="rank") == {}


def test_action_probability():
    log = BASE.rename({"propensity": "actionProbability"})
    assert open_log(log, CheckOptions()).roles["propensity"] == "actionProbability"
    with pytest.raises(OpelintError, match="no column for the propensity"):
        open_log(log.with_columns(actionProbability=25), CheckOptions())
