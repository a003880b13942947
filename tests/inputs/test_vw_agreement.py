"""The values that vowpalwabbit 9.11.9 gave in `benchmarks/vw_agreement.py`."""

import pytest

from benchmarks.vw_agreement import SPELLINGS, TOLERANCE, ours

USUAL_IPS = 0.838889
OTHER_IPS = {"dsjson, _skipLearn": 1.027778, "dsjson, pdrop": 0.526412}
REFUSED = {
    "cb, from 0": "count actions from 1",
    "cb, named actions": "all in numbers",
    "cb, label touches the bar": "for a tag",
    "cb, tab": "before a tab",
    "cb, --eval": "--eval",
    "adf, named action": "all in numbers",
    "adf, shared touches the bar": "for a tag",
    "adf, shared alone": "no '|'",
    "json, text label": "--json",
    "json, object label": "--json",
    "json, _labelIndex": "--json",
    "dsjson, wrong _labelIndex": "different actions",
    "dsjson, p out of order": "more than pdrop explains",
    "dsjson, top two": "'_multi' differ",
    "ccb": "other problem types",
    "continuous": "other problem types",
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_the_value_of_vw_or_a_refusal_by_name(name, tmp_path):
    result = ours(name, tmp_path)
    if name in REFUSED:
        assert "Vowpal Wabbit" in result
        assert REFUSED[name] in result
    else:
        assert result == pytest.approx(OTHER_IPS.get(name, USUAL_IPS), abs=TOLERANCE)
