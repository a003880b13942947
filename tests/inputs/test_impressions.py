"""Logs with a row per impression and lists in it."""

import json
import pickle

import numpy as np
import polars as pl
import pytest

import opelint
from opelint import OpelintError
from opelint.inputs import slots
from opelint.inputs.log import open_log
from opelint.options.check import CheckOptions

SMALL = pl.DataFrame(
    {
        "items": [[11, 12, 13], [14, 11], [12, 15, 14]],
        "clicks": [[0, 1, 0], [0, 0], [1, 0, 1]],
        "propensities": [[0.1, 0.2, 0.3], [0.4, 0.5], [0.6, 0.7, 0.8]],
    }
)


def read(source, **options):
    return open_log(source, CheckOptions.parse(options))


def column(source, role, **options):
    return read(source, **options).scan().collect()[role].to_list()


def with_outcome(values, name="clicked", items=None):
    log = pl.DataFrame({"items": items or SMALL["items"], name: values})
    return column(log, "reward", propensity=0.2, reward=name)


def impressions(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    items = rng.random((rows, 6)).argsort(axis=1)[:, :3]
    return pl.DataFrame(
        {
            "timestamp": 1_700_000_000 + np.arange(rows),
            "user_id": rng.integers(200, size=rows),
            "items": items.tolist(),
            "clicks": (rng.random(items.shape) < 0.1 + 0.6 * (items == 2)).astype(int).tolist(),
            "propensities": [[1 / 6] * 3] * rows,
        }
    )


def by_hand(log):
    return (
        log.with_row_index("event_id", 1)
        .with_columns(position=pl.int_ranges(1, pl.col("items").list.len() + 1))
        .explode("items", "clicks", "propensities", "position")
        .rename({"items": "action", "clicks": "reward", "propensities": "propensity"})
    )


def write(log, path):
    if path.suffix == ".csv":
        texts = {c.name: [*map(json.dumps, c.to_list())] for c in log if c.dtype == pl.List}
        log.with_columns(pl.Series(*item) for item in texts.items()).write_csv(path)
    else:
        (log.write_parquet if path.suffix == ".parquet" else log.write_ndjson)(path)
    return path


def estimates(report):
    found = report.to_dict()["policies"]
    return [
        own["estimates"][kind][end]
        for own in found.values()
        for kind in ("ips", "snips")
        for end in ("estimate", "low")
    ]


def ranker(rows, key):
    return pl.DataFrame(
        [(row, at, (row + at) % 6) for row in range(1, rows + 1) for at in (1, 2, 3)],
        schema=[key, "position", "action"],
        orient="row",
    )


@pytest.mark.parametrize("suffix", [".parquet", ".jsonl", ".csv"])
@pytest.mark.parametrize("has_ids", [False, True])
def test_files_give_what_exploding_by_hand_gives(tmp_path, monkeypatch, suffix, has_ids):
    monkeypatch.setattr(slots, "BATCH_IMPRESSIONS", 70)
    monkeypatch.setattr(slots, "PART_IMPRESSIONS", 150)
    log = impressions()
    own = log.with_columns(request_id=pl.int_range(pl.len()) + 9_000) if has_ids else log
    files = [write(own[a:b], tmp_path / f"{a}{suffix}") for a, b in [(0, 250), (250, 600)]]
    expected = estimates(opelint.check(by_hand(log), ranker(600, "event_id")))
    assert estimates(opelint.check(files, ranker(600, "row"))) == pytest.approx(expected)
    assert read(files).roles["event_id"] == ("request_id" if has_ids else "row")


def test_on_dask(tmp_path):
    distributed = pytest.importorskip("distributed")
    log = impressions()
    files = [write(log[a:b], tmp_path / f"{a}.parquet") for a, b in [(0, 250), (250, 600)]]
    expected = estimates(opelint.check(files, ranker(600, "row")))
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        report = opelint.check(files, ranker(600, "row"), scheduler=cluster.scheduler_address)
    assert estimates(report) == pytest.approx(expected)


def test_slots_count_from_one():
    log = read(SMALL)
    rows = pickle.loads(pickle.dumps(log.scan())).collect()
    assert rows["position"].to_list() == [1, 2, 3, 1, 2, 1, 2, 3]
    assert rows["event_id"].to_list() == [1, 1, 1, 2, 2, 3, 3, 3]
    assert (log.table.height, log.file_row(5), log.file_row(6)) == (8, 2, 3)


def test_arrays_are_lists():
    log = pl.DataFrame({"action": np.array([[5, 6], [7, 5]]), "reward": np.eye(2)})
    assert column(log, "reward", propensity="1/3") == [1, 0, 0, 1]


def test_empty_and_absent_lists():
    log = pl.DataFrame({"items": [[], [5, 6], None, [7, 8]], "clicks": [[], None, None, [0, 1]]})
    log = log.with_columns(user_id=1)
    assert column(log, "action", propensity=0.5) == [5, 6, None, 7, 8]
    assert column(log, "reward", propensity=0.5) == [None, None, None, 0, 1]


@pytest.mark.parametrize(
    ("values", "last"),
    [
        ([12, None, 14], [0, 0, 1]),
        ([12.0, float("nan"), 14.0], [0, 0, 1]),
        (["12", "NULL", "14"], [0, 0, 1]),
        ([[12], [], [14, 12]], [1, 0, 1]),
        ([[12], None, [14, 14]], [0, 0, 1]),
        (["12", "", "[14, 12]"], [1, 0, 1]),
    ],
)
def test_clicked_ids(values, last):
    assert with_outcome(values) == [0, 1, 0, 0, 0, *last]


@pytest.mark.parametrize("stray", [99, 0, -1])
def test_a_clicked_id_that_was_not_shown(stray):
    with pytest.raises(OpelintError, match=f"in row 2, column 'clicked' holds '{stray}'"):
        with_outcome([12, stray, 14])


def test_ids_that_look_like_rewards():
    items = [[0, 1], [1, 0], [0, 1]]
    for values in ([1, 0, 0], [1, None, 0], [[1], [], [0]], [[1, 0], [0, 1], [0, 1]]):
        with pytest.raises(OpelintError, match="may hold rewards or the clicked ids"):
            with_outcome(values, items=items)
    assert with_outcome([1, None, 0], "clicked_id", items) == [0, 1, 0, 0, 1, 0]
    assert with_outcome([[1, 0], [0, 0], [0, 1]], items=items) == [1, 0, 0, 0, 0, 1]
    assert with_outcome([True, False, False], items=items) == [1, 1, 0, 0, 0, 0]


def test_one_value_is_copied_with_a_note():
    log = SMALL.with_columns(order=pl.Series([0.0, 12.5, 0.0]))
    assert column(log, "reward", reward="order") == [0, 0, 0, 12.5, 12.5, 0, 0, 0]
    assert "'order' has one value per impression" in read(log, reward="order").table.notes[1]


def test_further_metrics_and_other_lists():
    log = impressions().with_columns(revenue=pl.col("clicks") * 3, history=[1, 2])
    metrics = opelint.check(log, metric=["revenue"]).to_dict()["log"]["metrics"]
    clicks, revenue = (metrics[name]["value"]["estimate"] for name in ("clicks", "revenue"))
    assert revenue == pytest.approx(3 * clicks)
    with pytest.raises(OpelintError, match="row 1, column 'history' has 2 values"):
        opelint.check(log, metric=["history"])


def test_unequal_lengths(tmp_path):
    short = SMALL.with_columns(propensities=pl.col("propensities").list.head(2))[1:]
    files = [write(SMALL, tmp_path / "a.csv"), write(short, tmp_path / "b.csv")]
    message = r"b\.csv: in row 2, column 'propensities' has 2 values but 'items' has 3\. Give"
    with pytest.raises(OpelintError, match=message):
        opelint.check(files)


def test_a_text_id_stays_one_action(saved):
    path = saved('action,reward,propensity\n"[1, 2]",1,0.5\n"[2, 1]",0,0.5\n')
    assert column(path, "action") == ["[1, 2]", "[2, 1]"]
    path = saved('action,reward,propensity\n"[7, 8]","[1, 0]",0.5\n')
    assert column(path, "action") == ["7", "8"]


def test_nan_in_a_json_list(saved):
    path = saved('{"items": [5, 6, 7], "rewards": [NaN, 1, NaN], "propensity": 0.5}', "log.jsonl")
    assert column(path, "reward") == [None, 1, None]


def test_plural_names_need_a_list_of_actions():
    log = SMALL.with_columns(action=11, reward=1, propensity=0.5)
    assert column(log, "propensity") == [0.5] * 3


def test_one_position_per_impression_is_refused():
    with pytest.raises(OpelintError, match="'position' has one value per impression"):
        read(SMALL.with_columns(position=1))


def test_split_keeps_the_rows(tmp_path):
    path = write(impressions(), tmp_path / "log.csv")
    parts = opelint.split(path)
    whole = pl.concat([parts.train, parts.test]).collect()
    assert whole.equals(pl.read_csv(path, infer_schema=False))
    assert parts.train_rows == 420


def totals(policies, *keys):
    return policies.group_by("policy", *keys).agg(pl.col("probability").sum())["probability"]


@pytest.mark.parametrize("actions", [3, 6])
@pytest.mark.parametrize("by", [[], ["group"]])
def test_derive_writes_possible_slates(actions, by):
    log = by_hand(impressions()).with_columns(group=pl.col("user_id") % 2)
    log = log.filter(pl.col("action") < actions)
    options = {"temperature": [1e-9, 0.05], "smoothing": 0, "by": by[0] if by else None}
    policies = opelint.derive(log, **options)
    assert totals(policies, *by, "action").max() < 1 + 1e-9
    assert totals(policies, *by, "position").to_numpy() == pytest.approx(1)
    assert set(policies.filter(policy="greedy", position=1)["action"]) == {2}


def test_derive_may_repeat_items_unless_the_log_shows_that_it_must_not():
    log = by_hand(impressions())
    repeating = log.with_columns(pl.col("action").replace(0, 1))
    for free in (log.drop("event_id"), repeating):
        assert opelint.derive(free, policy="greedy")["action"].to_list() == [2, 2, 2]
    for bound in (impressions(), pl.concat([log, log.head(2)])):
        assert opelint.derive(bound, policy="greedy")["action"].n_unique() == 3


@pytest.mark.parametrize("bandit", ["random", "ts"])
def test_replay_writes_possible_slates(bandit):
    log = impressions()
    policies = opelint.replay(log, bandit).policies
    assert policies.columns == ["policy", "row", "position", "action", "probability"]
    assert (policies["row"].max(), totals(policies, "row", "action").max()) == (600, 1)
    rows = by_hand(log).drop("timestamp").sample(fraction=1, shuffle=True, seed=0)
    chosen = opelint.replay(rows, bandit).policies.with_columns(rows["event_id"])
    assert totals(chosen, "event_id", "action").max() == 1
    same = opelint.replay(by_hand(log), bandit).policies
    expected = estimates(opelint.check(by_hand(log), same))
    assert estimates(opelint.check(log, policies)) == pytest.approx(expected)
