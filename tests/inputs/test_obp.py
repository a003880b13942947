import numpy as np
import pytest

import opelint

RNG = np.random.default_rng(0)
ROUNDS, ACTIONS, POSITIONS = 300, 4, 2
FEEDBACK = {
    "n_rounds": ROUNDS,
    "context": RNG.normal(size=(ROUNDS, 2)),
    "action": RNG.integers(ACTIONS, size=ROUNDS),
    "position": RNG.integers(POSITIONS, size=ROUNDS),
    "reward": RNG.integers(2, size=ROUNDS),
    "pscore": np.full(ROUNDS, 1 / ACTIONS),
}
DIST = RNG.dirichlet(np.ones(ACTIONS), (ROUNDS, POSITIONS)).transpose(0, 2, 1)
PREDICTIONS = RNG.random(DIST.shape)


def by_hand(positions):
    ips = dm = dr = 0
    for row, position in enumerate(positions):
        action, reward = FEEDBACK["action"][row], FEEDBACK["reward"][row]
        weight = DIST[row, action, position] * ACTIONS
        direct = DIST[row, :, position] @ PREDICTIONS[row, :, position]
        ips, dm = ips + weight * reward, dm + direct
        dr += direct + weight * (reward - PREDICTIONS[row, action, position])
    return {"ips": ips / ROUNDS, "dm": dm / ROUNDS, "dr": dr / ROUNDS}


def estimates(report, policy):
    found = report.to_dict()["policies"][policy]["estimates"]
    return {name: found[name]["estimate"] for name in ("ips", "dm", "dr")}


def test_named_policies_with_positions():
    dists = {"new": DIST, "flat": np.full(DIST.shape, 1 / ACTIONS)}
    report = opelint.from_obp(FEEDBACK, dists, estimated_rewards_by_reg_model=PREDICTIONS)
    assert estimates(report, "new") == pytest.approx(by_hand(FEEDBACK["position"]), abs=1e-12)
    assert estimates(report, "flat")["ips"] == pytest.approx(FEEDBACK["reward"].mean())


def test_one_array_without_positions():
    feedback = FEEDBACK | {"position": None}
    report = opelint.from_obp(feedback, DIST[:, :, 0], estimated_rewards_by_reg_model=PREDICTIONS)
    assert estimates(report, "candidate") == pytest.approx(by_hand([0] * ROUNDS), abs=1e-12)


@pytest.mark.parametrize(
    ("changes", "dists", "words"),
    [
        ({"pscore": None}, DIST, "no 'pscore'"),
        ({"reward": [1]}, DIST, r"\['reward'\] has shape \(1,\)"),
        ({"action": FEEDBACK["action"] - 1}, DIST, "integers from 0"),
        ({}, DIST[:, :3], "at least 4 actions"),
        ({}, DIST[:, :, :1], "2 positions"),
        ({}, {"Position": DIST}, "cannot be named 'Position'"),
        ({}, "uniform", "array of numbers"),
    ],
)
def test_arrays_that_do_not_fit(changes, dists, words):
    with pytest.raises(opelint.OpelintError, match=words):
        opelint.from_obp(FEEDBACK | changes, dists)
