"""The rules against the enumeration of every slate."""

import math
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opelint.inputs.choose import ChoiceSpec
from opelint.policies.choice_rules import rule_for


def chance(spec, scores, slate):
    left, greedy, softmax, uniform = dict(enumerate(scores)), 1.0, 1.0, 1.0
    for item in slate:
        best = max(left.values())
        greedy *= (left[item] == best) / list(left.values()).count(best)
        odds = {other: math.exp((x - best) / (spec.parameter or 1)) for other, x in left.items()}
        softmax *= odds[item] / sum(odds.values())
        uniform /= len(left)
        del left[item]
    if spec.kind == "softmax":
        return softmax
    return (1 - spec.parameter) * greedy + spec.parameter * uniform


SPECS = [
    ChoiceSpec(),
    ChoiceSpec("epsilon", 0.2),
    *(ChoiceSpec("softmax", t) for t in (3, 0.5, 0.01)),
]


@settings(max_examples=120)
@given(st.integers(0, 2**32), st.integers(1, 6), st.integers(1, 6), st.sampled_from(SPECS))
def test_marginals_and_prefixes_equal_the_enumeration(seed, items, slots, spec):
    scores = np.random.default_rng(seed).normal(size=items).round(seed % 3)
    filled, expected = min(slots, items), np.zeros((slots, items + 1))
    slates = np.array(list(permutations(range(items), filled)))
    chances = [chance(spec, scores, slate) for slate in slates]
    for slate, each in zip(slates, chances, strict=True):
        expected[np.arange(filled), slate] += each
    offered, rule = np.append(scores, -np.inf)[None], rule_for(spec)
    assert rule.marginals(offered, slots)[0] == pytest.approx(expected, abs=1e-9)
    assert rule.prefixes(offered.repeat(len(slates), 0), slates)[:, -1] == pytest.approx(chances)


def test_ten_slots_of_a_long_list_each_add_up_to_one():
    scores = np.random.default_rng(0).normal(size=(3, 300)) * [[0], [1], [5]]
    found = rule_for(ChoiceSpec("softmax", 1)).marginals(scores, 10)
    assert found.sum(axis=2) == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize(("items", "slots"), [(13, 12), (30, 20), (105, 100), (200, 100)])
def test_long_slates_of_nearly_equal_items_add_up_to_one(items, slots):
    scores = np.random.default_rng(0).normal(0, 0.01, size=(1, items))
    found = rule_for(ChoiceSpec("softmax", 1)).marginals(scores, slots)
    assert found.sum(axis=2) == pytest.approx(1, abs=1e-9)
