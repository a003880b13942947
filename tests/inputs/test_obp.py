from itertools import permutations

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
        ({"n_actions": 3}, DIST, "whole number of at least 4"),
        ({}, "uniform", "array of numbers"),
    ],
)
def test_arrays_that_do_not_fit(changes, dists, words):
    with pytest.raises(opelint.OpelintError, match=words):
        opelint.from_obp(FEEDBACK | changes, dists)


def ips(report, policy="candidate"):
    return report.policies[policy].estimates["ips"].estimate


def test_a_policy_named_score_holds_probabilities():
    report = opelint.from_obp(FEEDBACK, {"score": DIST})
    assert ips(report, "score") == pytest.approx(by_hand(FEEDBACK["position"])["ips"])


def test_pi_b_shows_missing_support():
    random, rounds, actions = np.random.default_rng(1), 3_000, 20
    pi_b = np.full((rounds, actions), 1 / (actions - 1))
    barred = random.integers(actions, size=rounds)
    pi_b[np.arange(rounds), barred] = 0
    action = (barred + random.integers(1, actions, size=rounds)) % actions
    feedback = {
        "action": action,
        "reward": random.integers(2, size=rounds),
        "pscore": pi_b[np.arange(rounds), action],
    }
    # So concentrated that its mean weight hides the 5% that it gives to barred actions.
    dists = {"new": np.eye(actions)[random.integers(actions, size=rounds)], "same": pi_b}
    assert opelint.from_obp(feedback, dists).policies["new"].verdict != "untrusted"
    report = opelint.from_obp(feedback | {"pi_b": pi_b[:, :, None]}, dists)
    assert report.policies["new"].verdict == "untrusted"
    assert report.policies["same"].verdict != "untrusted"
    assert "OVL004" in {finding.code for finding in report.findings}


def test_pi_b_of_other_rounds_is_left_out_with_a_warning():
    with pytest.warns(UserWarning, match="pi_b.*judged without it"):
        report = opelint.from_obp(FEEDBACK | {"pi_b": DIST[:10]}, DIST)
    assert ips(report) == pytest.approx(by_hand(FEEDBACK["position"])["ips"])


def test_uniform_is_over_n_actions():
    report = opelint.from_obp(FEEDBACK | {"n_actions": 2 * ACTIONS}, {}, uniform=True)
    assert ips(report, "uniform") == pytest.approx(FEEDBACK["reward"].mean() / 2)


SLATES, SLOTS = 400, 3
RANKINGS = np.array(list(permutations(range(ACTIONS), SLOTS)))
LIVE = 0.5 * RNG.normal(size=(SLATES, ACTIONS))
NEW = LIVE + 0.3 * RNG.normal(size=LIVE.shape)
SHOWN = np.argsort(-LIVE - RNG.gumbel(size=LIVE.shape))[:, :SLOTS]


def plackett_luce(logits):
    """By enumeration: the marginals, and the three kinds of probability of what was shown."""
    powers = np.exp(logits)
    taken = powers[:, RANKINGS]
    left = powers.sum(axis=1)[:, None, None] - taken.cumsum(axis=2) + taken
    chance = (taken / left).prod(axis=2)
    marginals = np.einsum("sr,rka->sak", chance, np.eye(ACTIONS)[RANKINGS])
    agrees = SHOWN[:, None] == RANKINGS
    marginal, cascade = (np.einsum("sr,srk->sk", chance, x) for x in (agrees, agrees.cumprod(2)))
    return marginals, (cascade[:, -1].repeat(SLOTS), marginal.ravel(), cascade.ravel())


KEYS = ("pscore", "pscore_item_position", "pscore_cascade")
SLATE_FEEDBACK = {
    "n_unique_action": ACTIONS,
    "slate_id": np.arange(SLATES).repeat(SLOTS),
    "context": RNG.normal(size=(SLATES, 2)),
    "position": np.tile(np.arange(SLOTS), SLATES),
    "action": SHOWN.ravel(),
    "reward": RNG.binomial(1, 0.3, SLATES * SLOTS),
} | dict(zip(KEYS, plackett_luce(LIVE)[1], strict=True))
MARGINALS, PSCORES = plackett_luce(NEW)
BY_NAME = {f"evaluation_policy_{key}": each for key, each in zip(KEYS, PSCORES, strict=True)}


def slate_ips(weighting):
    at = ("whole", "independent", "cascade").index(weighting)
    return np.mean(PSCORES[at] / SLATE_FEEDBACK[KEYS[at]] * SLATE_FEEDBACK["reward"])


@pytest.mark.parametrize("weighting", ["independent", "cascade", "whole"])
@pytest.mark.parametrize("policy", [NEW, PSCORES, BY_NAME], ids=["logits", "tuple", "dict"])
def test_slate_feedback(policy, weighting):
    report = opelint.from_obp(SLATE_FEEDBACK, policy, slates=weighting)
    assert ips(report) == pytest.approx(slate_ips(weighting), abs=1e-8)


def test_slate_candidates_of_every_form_with_features():
    dists = {"logits": NEW, "logged": PSCORES, "table": MARGINALS}
    report = opelint.from_obp(SLATE_FEEDBACK, dists, features="context_*")
    weightings = {name: policy.weighting for name, policy in report.policies.items()}
    assert weightings == {"logits": "whole", "logged": "whole", "table": "independent"}
    for name, weighting in weightings.items():
        assert ips(report, name) == pytest.approx(slate_ips(weighting), abs=1e-8)


def test_slots_in_any_order():
    order = np.random.default_rng(2).permutation(SLATES * SLOTS)
    per_slot = ("slate_id", "position", "action", "reward", *KEYS)
    feedback = SLATE_FEEDBACK | {key: SLATE_FEEDBACK[key][order] for key in per_slot}
    dists = {"logits": NEW, "logged": tuple(each[order] for each in PSCORES)}
    report = opelint.from_obp(feedback, dists, slates="cascade")
    assert [ips(report, name) for name in dists] == pytest.approx([slate_ips("cascade")] * 2)


@pytest.mark.parametrize("changes", [{}, {"pscore_item_position": None}])
def test_slates_without_marginals(changes):
    report = opelint.from_obp(SLATE_FEEDBACK | changes, (PSCORES[0], None, PSCORES[2]))
    policy = report.policies["candidate"]
    assert policy.verdict != "untrusted"
    assert "independent" not in {policy.weighting, *policy.lift_by_weighting}
    assert ips(report) == pytest.approx(slate_ips(policy.weighting))


def test_choose_replaces_the_default_rule_of_logits():
    dists = {"doubled": 2 * NEW, "new": NEW}
    report = opelint.from_obp(SLATE_FEEDBACK, dists, choose="doubled=softmax:2", slates="whole")
    assert [ips(report, name) for name in dists] == pytest.approx([slate_ips("whole")] * 2)


@pytest.mark.parametrize(
    ("changes", "policy", "options", "words"),
    [
        ({"slate_id": None}, NEW, {}, "no 'slate_id'"),
        ({}, NEW[:10], {}, "logits need"),
        ({}, PSCORES[0], {}, "logits need"),
        ({}, (PSCORES[0], None, None), {}, "needs 'evaluation_policy_pscore_item_position' or"),
        ({}, (None, PSCORES[1][:5], None), {}, r"has shape \(5,\)"),
        ({"pscore_cascade": None}, (None, None, PSCORES[2]), {}, "needs 'pscore_cascade'"),
        ({"pscore_item_position": None}, NEW, {"slates": "independent"}, "needs 'pscore_item"),
        ({}, (None, None, PSCORES[2]), {"slates": "independent"}, "needs 'pscore_item"),
    ],
)
def test_slate_arrays_that_do_not_fit(changes, policy, options, words):
    with pytest.raises(opelint.OpelintError, match=words):
        opelint.from_obp(SLATE_FEEDBACK | changes, policy, **options)
