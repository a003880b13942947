import json

import pytest
from jsonschema import Draft202012Validator

from tests.conftest import ROOT
from tests.render import runs
from tests.render.schema import schema

PUBLISHED = json.loads((ROOT / "docs/report.schema.json").read_text())

# Scripts rely on these. Removing or renaming one needs a new schema number.
PROMISED = {
    "log": {"rows", "used_rows", "mean_reward"},
    "finding": {"code", "name", "severity", "policy", "message", "rows"},
    "policy": {"verdict", "overlap", "oracle", "value", "lift", "weights", "estimates"},
    "weights": {"mean", "std", "p99", "max", "ess"},
    "estimates": {"ips", "snips", "dm", "dr", "switch_dr", "sndr", "dr_os"},
}


def closed(node):
    """The schema, made to refuse what it does not describe."""
    if not isinstance(node, dict):
        return node
    shut = {"additionalProperties": False} if "required" in node else {}
    return {key: closed(item) for key, item in node.items()} | shut


def problems(document):
    return [
        error.message for error in Draft202012Validator(closed(PUBLISHED)).iter_errors(document)
    ]


def test_the_published_schema_is_valid_and_current():
    Draft202012Validator.check_schema(PUBLISHED)
    assert schema() == PUBLISHED, (
        "Schema 1 may only grow. If it did, run: "
        "python -m tests.render.schema > docs/report.schema.json"
    )


@pytest.mark.parametrize("run", [run for run in runs.RUNS if run != "fifty"])
def test_real_output_fits_the_schema(run):
    document = json.loads(runs.rendered(run, "json"), parse_constant=pytest.fail)
    assert problems(document) == []
    assert document == runs.report(run).to_dict()


@pytest.mark.parametrize("change", [{"verdict": "fine"}, {"value": 0.1}, {"surprise": 1}])
def test_the_schema_refuses_other_output(change):
    document = runs.report("one").to_dict()
    document["policies"]["candidate_0"] |= change
    assert problems(document)


def test_promised_names_stay():
    document = runs.report("four").to_dict()
    policy = document["policies"]["wild"]
    found = {"log": document["log"], "finding": document["findings"][0], "policy": policy} | policy
    assert document["schema"] == 1
    assert {part: names - set(found[part]) for part, names in PROMISED.items()} == {
        part: set() for part in PROMISED
    }
    assert (policy["lift"]["low"], policy["lift"]["high"], policy["oracle"]) == (None, None, None)
