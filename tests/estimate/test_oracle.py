import numpy as np
import polars as pl
import pytest

import opelint
from tests.logs import BETTER, CLICK_RATE, LOGGER, WORSE, policies, sound_log, with_events

RANDOM = sound_log(30_000, logger=np.ones(6), seed=3)


def test_the_oracle_is_the_policy_times_the_table_of_mean_rewards():
    rates = (
        RANDOM.group_by("action").agg(pl.col("reward").mean()).sort("action")["reward"].to_numpy()
    )
    report = opelint.check(sound_log(), policies(old=WORSE, new=BETTER), oracle=RANDOM)
    new = report.policies["new"]
    assert new.oracle.estimate == pytest.approx(BETTER @ rates)
    assert new.oracle.covers(BETTER @ CLICK_RATE)
    assert new.oracle_contributions[0].contribution == pytest.approx(BETTER[4] * rates[4])
    assert report.oracle.ranking == ["new", "old"]
    assert report.oracle.margin.estimate == pytest.approx((BETTER - WORSE) @ rates)
    assert report.oracle.estimators["snips"].top1_accuracy == 1


def test_a_contextual_policy_is_credited_with_its_contexts():
    def with_tastes(logger):
        logs = [
            sound_log(20_000, logger, rate, seed)
            for seed, rate in enumerate([[0.3, 0.1], [0.1, 0.3]])
        ]
        return pl.concat(log.with_columns(taste=taste) for taste, log in enumerate(logs))

    personal = pl.DataFrame({"taste": [0, 1], "action": [0, 1]})
    report = opelint.check(with_tastes([0.7, 0.3]), personal, oracle=with_tastes([1, 1]))
    assert report.policies["candidate"].oracle.estimate == pytest.approx(0.3, abs=0.01)


def test_a_policy_that_the_oracle_cannot_value_gets_the_reason():
    log = with_events(sound_log()).with_columns(shop=1)
    per_event = log.select(pl.int_range(pl.len()).alias("row") + 1, policy=pl.lit("rows"), action=1)
    per_shop = policies(shops=BETTER).with_columns(shop=1)
    report = opelint.check(log, [per_event, per_shop, policies(new=BETTER)], oracle=RANDOM)
    assert report.oracle.ranking == ["new"]
    assert "events" in report.oracle.not_evaluated["rows"]
    assert "'shop'" in report.oracle.not_evaluated["shops"]
    assert report.policies["rows"].oracle is None


def test_without_an_oracle_candidates_are_still_compared():
    report = opelint.check(sound_log(), policies(same=LOGGER, new=BETTER))
    (pair,) = report.comparisons
    assert (pair.first, pair.second, pair.chance_first_wins) == ("new", "same", 1)
    assert pair.difference.covers((BETTER - LOGGER) @ CLICK_RATE)
    assert report.policies["new"].chance_best == 1
    # The largest weight is 0.4 / 0.0817, so only from 5 on does Switch-DR keep every row.
    assert report.settled_tau == 5


def test_a_policy_fitted_on_the_oracle_gets_no_oracle_value():
    report = opelint.check(sound_log(), opelint.derive(RANDOM), oracle=RANDOM)
    assert report.oracle.ranking == ["uniform"]
    assert "fitted on the oracle" in report.oracle.not_evaluated["greedy"]


def test_the_decision_points_to_a_winner_that_only_the_oracle_sees():
    report = opelint.check(sound_log(logger=LOGGER[:3]), policies(new=BETTER), oracle=RANDOM)
    assert report.decision.recommended is None
    assert "cannot judge 'new', but on the oracle's random traffic" in report.decision.steps[0]


def test_events_with_their_own_actions_keep_their_logged_propensities():
    """Action 0 is always offered, beside one of five others."""
    log = sound_log(40_000, [5, 1, 1, 1, 1, 1], [0.3, *[0.05] * 5]).with_columns(propensity=0.5)
    other = np.random.default_rng(1).integers(1, 6, len(log))
    log = log.with_columns(offer=pl.when(pl.col("action") > 0).then("action").otherwise(other))
    offers = pl.DataFrame({"offer": np.arange(1, 6)})
    halves = pl.concat(
        offers.with_columns(action=a, probability=0.5) for a in (np.zeros(5, int), "offer")
    )
    assert opelint.check(log, halves, oracle=log).policies["candidate"].oracle.covers(0.175)
