"""The synthetic world against the paper, on a population seed that the fit did not use."""

import pytest

from opelint.lab.carousel.performance import sum_run
from opelint.lab.carousel.population import PAPER_BEST_CLICKS, PAPER_RANDOM_CLICKS
from opelint.lab.carousel.simulator import open_carousel
from opelint.options.lab import CarouselOptions
from tests.lab.helpers import bandit_config

SEED = 20
# KL-UCB shows a whole batch one slate, so it needs the paper's 100 batches but not their size.
OPTIONS = CarouselOptions(users=2_000, batch_users=2_000, population_seed=SEED)


@pytest.fixture(scope="module")
def runs():
    """For each bandit, the slots seen and the clicks in each batch."""
    world = open_carousel(OPTIONS)
    bandits = {
        name: bandit_config(name).make(world.problem, SEED)
        for name in ("random", "ts_pessimistic", "kl_ucb")
    }
    return {name: sum_run(world, world.run(own, SEED)).batches[:2] for name, own in bandits.items()}


def test_random_and_the_best_bandit_earn_the_papers_clicks_per_visit(runs):
    random, best = runs["random"][1].mean(), runs["ts_pessimistic"][1, -10:].mean()
    assert random / OPTIONS.batch_users == pytest.approx(PAPER_RANDOM_CLICKS, rel=0.1)
    assert best / OPTIONS.batch_users == pytest.approx(PAPER_BEST_CLICKS, rel=0.15)


def test_kl_ucb_earns_many_times_random_but_trails_thompson_sampling(runs):
    reward = {name: clicks.sum() / seen.sum() for name, (seen, clicks) in runs.items()}
    assert 5 * reward["random"] < reward["kl_ucb"] < reward["ts_pessimistic"]
