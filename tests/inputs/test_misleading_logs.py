"""Logs that are easily taken for something else."""

import numpy as np
import polars as pl
import pytest

import opelint
from benchmarks.vw_agreement import dsjson, multi_line
from opelint.inputs.lists import from_text

from .reading import collected, opened


def checked(log, policy=None, **options):
    report = opelint.check(log, policy, uniform=policy is None, resamples=50, **options).to_dict()
    findings = {finding["code"]: finding["message"] for finding in report["findings"]}
    return next(iter(report["policies"].values())), findings


def always(action):
    return pl.DataFrame({"policy": "new", "action": [action], "probability": 1.0})


@pytest.mark.parametrize("baseline", [None, [3]])
def test_apprentice_mode_is_untrusted(saved, baseline):
    path = saved(dsjson(lambda _: {"_original_label_cost": -7, "_ba": baseline}), "log.json")
    assert set(collected(opened(path))["served_action"]) == set(baseline or [1])
    policy, findings = checked(path, always(2))
    assert policy["verdict"] == "untrusted"
    assert "LOG010" in findings


def test_equal_costs_are_not_apprentice_mode(saved):
    path = saved(dsjson(lambda event: {"_original_label_cost": event["_label_cost"]}), "log.json")
    assert "served_action" not in opened(path).schema


def test_chosen_lines_that_come_first_are_named_by_their_features(saved, small_blocks):
    rows = collected(opened(saved(multi_line(first=True), "log.vw")))
    assert rows["action"][:4].to_list() == ["x f1", "x f2", "x f1", "x f3"]
    assert rows["available_actions"][1].to_list() == ["x f2", "x f1", "x f3"]


def test_chosen_lines_that_come_first_raise_no_alarm(saved):
    assert "LOG004" not in checked(saved(multi_line(first=True) * 5, "log.vw"))[1]


def test_a_first_line_that_is_nearly_certain_keeps_its_number(saved):
    assert set(collected(opened(saved("0:1:0.99 | a\n| b\n\n" * 20, "a.vw")))["action"]) == {1}


@pytest.mark.parametrize("is_true", [True, False])
def test_a_logging_distribution_must_be_borne_out_by_the_weights(is_true):
    rng, claimed = np.random.default_rng(0), np.full(10, 0.1)
    real = claimed if is_true else np.array([0.055] + [0.105] * 9)
    log = pl.DataFrame({"action": rng.choice(10, 3_000, p=real), "reward": rng.random(3_000)})
    log = log.with_columns(propensity=0.1, logging_distribution=claimed.tolist())
    log = log.with_columns(available_actions=list(range(10)))
    assert ("OVL004" in checked(log, always(0))[1]) != is_true


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("[(1, 0), (0, 1)]", ["(1, 0)", "(0, 1)"]),
        ("[[1, [2]], [3]]", ["[1, [2]]", "[3]"]),
        ("[('a)', 1), 'b (c)']", ["('a)', 1)", "b (c)"]),
        ("[(1, 0)]", ["(1, 0)"]),
        ("[[0.2 0.8]]", ["0.2", "0.8"]),
        ("(1, 2)", ["1", "2"]),
    ],
)
def test_a_tuple_in_a_list_is_one_item(text, items):
    assert pl.select(from_text(pl.lit(text))).item().to_list() == items


def test_tuples_as_actions(saved):
    rows = '"(1, 0)","[(1, 0), (0, 1)]",0.8,0\n' * 4 + '"(0, 1)","[(1, 0), (0, 1)]",0.2,1\n'
    policy, _ = checked(saved("action,available_actions,propensity,reward\n" + rows * 20))
    assert policy["estimates"]["ips"]["estimate"] == pytest.approx(0.5)


def test_keep_rates():
    rng = np.random.default_rng(0)
    action = (rng.random(8_000) < 0.3).astype(int)
    keep = np.where(action, 0.5, 0.1)
    log = pl.DataFrame({"action": action, "reward": rng.random(8_000), "keep": keep})
    log = log.with_columns(propensity=np.where(action, 0.3, 0.7), inverse=1 / keep)
    log = log.filter(rng.random(8_000) < keep)
    assert "down-sampled" in checked(log)[1]["LOG004"]
    assert "look like keep rates" in checked(log, row_weight="keep")[1]["LOG004"]
    assert "LOG004" not in checked(log, row_weight="inverse")[1]
