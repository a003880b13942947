"""The synthetic world against the paper, on a population seed that the fit did not use."""

import pytest

from opelint.lab.carousel.performance import sum_run
from opelint.lab.carousel.population import PAPER_BEST_CLICKS, PAPER_RANDOM_CLICKS
from opelint.lab.carousel.simulator import open_carousel
from opelint.options.lab import CarouselOptions
from tests.lab.helpers import bandit_config

SEED = 20


def batches(name, **sizes):
    """The slots seen and the clicks in each batch, per visit."""
    world = open_carousel(CarouselOptions(users=2_000, population_seed=SEED, **sizes))
    run = world.run(bandit_config(name).make(world.problem, SEED), SEED)
    return sum_run(world, run).batches[:2] / world.options.batch_users


def test_random_and_the_best_bandit_earn_the_papers_clicks_per_visit():
    _, random = batches("random", batches=3)
    _, best = batches("ts_pessimistic", batches=30, batch_users=2_000)
    assert random.mean() == pytest.approx(PAPER_RANDOM_CLICKS, rel=0.1)
    assert best[-10:].mean() == pytest.approx(PAPER_BEST_CLICKS, rel=0.15)


def test_kl_ucb_earns_several_times_random_and_rises_late():
    # At the paper's size: in smaller batches KL-UCB is still exploring when the run ends.
    seen, clicks = batches("kl_ucb")
    random_seen, random_clicks = batches("random", batches=3)
    assert clicks.sum() / seen.sum() > 4 * random_clicks.sum() / random_seen.sum()
    assert clicks[-20:].mean() > 1.5 * clicks[:20].mean()
