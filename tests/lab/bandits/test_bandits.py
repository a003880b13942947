import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from opelint.lab.bandits.base import BanditProblem
from opelint.lab.bandits.config import PAPER
from opelint.lab.bandits.ranked import kl_upper_bound
from opelint.lab.bandits.slates import draw_places
from tests.lab import reference
from tests.lab.helpers import bandit_config, chance_of_one_law, problem

EVERY = [*PAPER, "ts_prior", "seg_ts_prior"]


def trained(name, world, observations, seed=0):
    """The product's bandit and the reference, after the same observations."""
    ours, plain = (
        bandit_config(name).make(world, seed),
        reference.make(bandit_config(name), world, seed + 1),
    )
    rng = np.random.default_rng(seed)
    users = rng.integers(len(world.segments), size=observations)
    actions = rng.integers(world.actions, size=observations)
    rewards = (rng.random(observations) < 0.1 + 0.3 * actions / world.actions).astype(float)
    for part in np.array_split(np.arange(observations), 3):
        ours.learn(users[part], actions[part], rewards[part])
    for observation in zip(users, actions, rewards, strict=True):
        plain.learn(*observation)
    return ours, plain


@pytest.mark.parametrize("observations", [6, 230])
@pytest.mark.parametrize("name", EVERY)
def test_slates_have_the_law_of_the_reference(name, observations):
    world = problem(actions=5, slots=2, users=4)
    ours, plain = trained(name, world, observations)
    few, many = np.arange(2_400) % 4, np.arange(24_000) % 4
    expected = np.array([plain.choose(user) for user in few]) @ [5, 1] + 25 * few
    assert chance_of_one_law(ours.choose(many) @ [5, 1] + 25 * many, expected) > 1e-4


@pytest.mark.parametrize(
    "name", ["egreedy:epsilon=0", "etc_exploit", "kl_ucb", "seg_kl_ucb", "lin_egreedy:epsilon=0"]
)
def test_without_chance_slates_equal_the_reference(name):
    world = problem(actions=12, slots=4, users=50)
    ours, plain = trained(name, world, observations=3_000)
    assert ours.choose(np.arange(50)).tolist() == [plain.choose(u).tolist() for u in range(50)]


@given(st.sampled_from(EVERY), st.integers(1, 40), st.integers(1, 12), st.integers(0, 60))
def test_a_slate_holds_distinct_actions(name, actions, slots, observations):
    world = problem(actions, min(slots, actions))
    slates = trained(name, world, observations)[0].choose(np.arange(30) % 6)
    assert slates.shape == (30, world.slots)
    assert all(len(set(slate) & set(range(actions))) == world.slots for slate in slates.tolist())


@pytest.mark.parametrize(
    ("alpha", "beta"),
    [((1, 1), (1, 1)), ((0.3, 3), (50, 300)), ((0.4, 2), (0.4, 2)), ((20, 60), (4_000, 9_000))],
)
def test_thompson_skips_draws_without_changing_its_law(alpha, beta):
    rng = np.random.default_rng(0)
    prior = np.array([rng.uniform(*alpha, 120), rng.uniform(*beta, 120)])
    world = BanditProblem(120, 3, np.ones((1, 1), np.float32), np.zeros(1, int), prior)
    bandit = bandit_config("ts_prior").make(world, 0)
    slates = np.vstack([bandit.choose(np.zeros(300, int)) for _ in range(100)])
    expected = np.argsort(-rng.beta(*prior, (15_000, 120)))
    for slot in range(3):
        assert chance_of_one_law(slates[:, slot], expected[:, slot]) > 1e-4


def test_thompson_keeps_its_law_when_updates_sink_the_leaders_of_a_queue():
    """The draws that were skipped as too low must then be made after all."""
    alpha = np.linspace(2, 30, 60)
    world = BanditProblem(
        60, 2, np.ones((1, 1), np.float32), np.zeros(1, int), np.array([alpha, 90 - alpha])
    )
    sunk, slates = np.arange(30, 60).repeat(500), []
    for seed in range(40):
        bandit = bandit_config("ts_prior").make(world, seed)
        slates_from = bandit.queue(np.zeros(250, int))
        slates_from(0)
        bandit.learn(np.zeros_like(sunk), sunk, np.zeros(len(sunk)))
        slates.append(slates_from(50))
    expected = np.argsort(-np.random.default_rng(0).beta(*bandit.posterior(), (8_000, 60)))
    for slot in range(2):
        assert chance_of_one_law(np.vstack(slates)[:, slot], expected[:, slot]) > 1e-4


@given(st.integers(1, 10**8), st.floats(0, 1), st.floats(0.69, 25))
def test_kl_bound_equals_bisection(shown, share, log_t):
    for hits in {0, 1, shown - 1, shown, round(share * shown)}:
        mean, budget = hits / shown, log_t / shown
        (bound,) = kl_upper_bound(np.array([mean]), np.array([budget]))
        assert bound == pytest.approx(reference.kl_bound(mean, budget), abs=1e-9)


def test_places_are_shuffled_only_within_ties():
    places = draw_places(np.tile([1, 3, 3, 6], (6_000, 1)), np.random.default_rng(0))
    found, times = np.unique(places, axis=0, return_counts=True)
    assert found.tolist() == [[0, *pair, last] for pair in ([1, 2], [2, 1]) for last in (3, 4, 5)]
    assert times == pytest.approx(1_000, abs=120)
