import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import opelint
from opelint.diagnose.pareto import pareto_k
from tests.estimate import reference
from tests.logs import BETTER, CLICK_RATE, LOGGER, WORSE, finding, policies, sound_log


def judged(log, table=BETTER, **options):
    return opelint.check(log, policies(new=table), resamples=20, **options).policies["new"]


def test_eighteen_clicks_in_three_thousand_rows():
    log = pl.DataFrame({"action": np.arange(3_000) % 2, "reward": np.arange(3_000) < 18})
    value = judged(log.with_columns(propensity=0.5), [0.5, 0.5]).value
    assert (value.low, value.high) == pytest.approx((0.00356112, 0.00946854), abs=1e-8)


def test_value_and_lift_follow_their_formulas():
    # Propensities of many digits need no allowance for rounding.
    logger = np.sqrt(LOGGER) / np.sqrt(LOGGER).sum()
    log = sound_log(logger=logger)
    r, w = log["reward"].to_numpy(), BETTER[log["action"]] / log["propensity"].to_numpy()

    def gamma_quantile(level, imagined):
        rewards, weights = np.append(r, imagined), np.append(w, w.max())
        mean = np.average(rewards, weights=weights)
        variance = np.sum((weights * (rewards - mean)) ** 2) / weights.sum() ** 2
        return stats.gamma.ppf(level, mean**2 / variance, scale=variance / mean)

    found = judged(log)
    assert found.value.low == pytest.approx(gamma_quantile(0.025, 0))
    assert found.value.high == pytest.approx(gamma_quantile(0.975, 1))
    assert vars(found.lift) == pytest.approx(reference.lift(r, w, alpha=0.025), rel=1e-5)
    assert found.expected_events == pytest.approx(found.weights.ess * r.mean())


@given(
    st.integers(0, 1_000),
    st.sampled_from([300, 4_000]),
    st.sampled_from([0, 1, -50, 1e6]),
    st.sampled_from([1, 0.001, 250, -1, -30]),
    st.booleans(),
)
def test_grades_and_verdicts_survive_shifting_and_scaling(seed, rows, shift, scale, revenue):
    log = sound_log(rows, seed=seed)
    if revenue:
        log = log.with_columns(
            pl.col("reward") * np.random.default_rng(seed).lognormal(0, 1.5, rows)
        )
    plain, moved = judged(log), judged(log.with_columns(reward=shift + scale * pl.col("reward")))
    mirrored = {"better": "worse", "worse": "better"} if scale < 0 else {}
    assert moved.overlap == plain.overlap
    assert moved.verdict == mirrored.get(plain.verdict, plain.verdict)
    assert moved.value.width == pytest.approx(abs(scale) * plain.value.width, rel=1e-3)


def test_verdicts_match_the_truth():
    report = opelint.check(sound_log(), policies(better=BETTER, worse=WORSE, same=LOGGER))
    verdicts = {name: policy.verdict for name, policy in report.policies.items()}
    assert verdicts == {"better": "better", "worse": "worse", "same": "inconclusive"}
    assert report.policies["better"].value.covers(BETTER @ CLICK_RATE)
    assert report.decision.recommended == "better"
    assert report.ranking == ["better", "same", "worse"]


def test_an_untrusted_candidate_is_never_recommended():
    scores = BETTER * [1, 1, 1, 1, 2, 1]
    report = opelint.check(sound_log(), policies(broken=scores, same=LOGGER))
    assert report.policies["broken"].value.estimate > report.policies["same"].value.estimate
    assert report.decision.recommended is None
    assert report.to_dict()["policies"]["broken"]["lift"]["low"] is None


def test_copies_of_a_users_row_add_no_information():
    log = sound_log(2_000).with_row_index("user_id")
    once, fivefold = judged(log), judged(pl.concat([log] * 5))
    assert fivefold.design_effect == pytest.approx(5)
    assert fivefold.expected_events == pytest.approx(once.expected_events)
    assert fivefold.value.width == pytest.approx(once.value.width, rel=0.05)
    assert fivefold.lift.width == pytest.approx(once.lift.width, rel=0.05)
    assert judged(pl.concat([log] * 5).drop("user_id")).value.width < 0.5 * once.value.width


def test_slots_of_one_impression_are_resampled_together():
    log = sound_log(2_000).with_row_index("event_id")
    slate = pl.concat(log.with_columns(position=slot) for slot in (1, 2, 3))
    report = opelint.check(slate, policies(new=BETTER))
    alone = opelint.check(log, policies(new=BETTER))
    assert (report.log.unit, report.log.units) == ("event_id", 2_000)
    widths = [run.policies["new"].estimates["snips"].width for run in (report, alone)]
    assert widths[0] == pytest.approx(widths[1])


def test_anonymous_rows_are_their_own_units():
    log = sound_log().with_columns(user_id=pl.when(pl.int_range(pl.len()) < 100).then(7))
    facts = opelint.check(log).log
    assert (facts.units, facts.rows_without_unit, facts.used_rows) == (4_901, 4_900, 5_000)


def test_row_weights_restore_a_down_sampled_log_but_are_no_sample_size():
    log = sound_log(100_000)
    kept = log.filter((pl.col("reward") > 0) | (pl.int_range(pl.len()) % 10 == 0))
    thinned = judged(kept.with_columns(row_weight=10 - 9 * pl.col("reward")))
    whole = judged(log)
    assert thinned.verdict == "better"
    assert thinned.value.covers(BETTER @ CLICK_RATE)
    assert thinned.value.width > whole.value.width
    inflated = judged(log.with_columns(row_weight=1_000))
    assert (inflated.value.width, inflated.weights.ess) == pytest.approx(
        (whole.value.width, whole.weights.ess)
    )


def test_drivers_add_up_to_the_lift():
    found = judged(sound_log(logger=LOGGER[:5]), [0.1, 0.1, 0.2, 0.2, 0.4])
    assert found.drivers[0].action == "4"
    assert sum(driver.contribution for driver in found.drivers) == pytest.approx(
        found.lift.estimate
    )


def test_a_winner_that_harms_one_segment_is_seen():
    most = sound_log(20_000).with_columns(country=pl.lit("large"))
    few = sound_log(5_000, click_rate=[0.2, 0.1, 0.1, 0.02, 0.01, 0.02], seed=1)
    log = pl.concat([most, few.with_columns(country=pl.lit("small"))])
    report = opelint.check(log, policies(new=BETTER), by="Country")
    large, small = report.policies["new"].segments
    assert (report.policies["new"].verdict, large.verdict, small.verdict) == (
        "better",
        "better",
        "worse",
    )
    assert "'small'" in finding(report, "DEC003").message
    alone = judged(few)
    assert vars(small.value) == pytest.approx(vars(alone.value), abs=1e-4)
    assert small.lift.width > 1.1 * alone.lift.width, "two segments share the error rate"


def test_a_segment_of_one_user_is_untrusted():
    log = sound_log(20_000).with_columns(user_id=pl.int_range(pl.len()).clip(500))
    _, alone = judged(log.with_columns(vip=pl.col("user_id") == 500), by="vip").segments
    assert (alone.rows, alone.verdict) == (501, "untrusted")


def test_many_segments_without_a_difference_raise_no_alarm():
    log = sound_log(100_000, click_rate=[0.1]).with_columns(shop=pl.int_range(pl.len()) % 100)
    segments = judged(log, by="shop").segments
    assert len(segments) == 100
    assert {segment.verdict for segment in segments} == {"inconclusive"}


@pytest.mark.parametrize("shape", [0.2, 0.5, 1.0])
def test_pareto_k_recovers_a_known_shape(shape):
    tail = stats.genpareto.rvs(shape, size=5_000, random_state=0)
    assert pareto_k(tail) == pytest.approx(shape, abs=0.07)


def verdicts_over_seeds(log_of, table, truth, seeds=20):
    found = [judged(log_of(np.random.default_rng(seed)), table) for seed in range(seeds)]
    misled = sum(each.verdict != "untrusted" and not each.value.covers(truth) for each in found)
    return misled, [each.verdict for each in found]


@pytest.mark.parametrize(("usual", "fallback"), [(0.5, 0.0), (0.1, 0.9)])
def test_a_little_traffic_that_never_explores_makes_no_winner(usual, fallback):
    def log_of(random, rows=40_000):
        fixed = random.random(rows) < 0.015
        action, chance = random.integers(2, size=rows) * ~fixed, np.where(fixed, fallback, usual)
        reward = random.random(rows) < chance
        return pl.DataFrame({"action": action, "reward": reward, "propensity": 0.5 + fixed / 2})

    misled, verdicts = verdicts_over_seeds(log_of, [0, 1], 0.985 * usual + 0.015 * fallback)
    assert misled <= 1
    assert set(verdicts) <= {"inconclusive", "untrusted"}


def test_an_action_that_the_log_lacks_is_counted_even_where_weights_are_noisy():
    def log_of(random):
        return sound_log(5_000, [0.9, 0.095, 0.005], [0.3, 0.35, 0.3], random.integers(10**6))

    _, verdicts = verdicts_over_seeds(log_of, [0.15, 0.5, 0.2, 0.15], 0.28)
    assert set(verdicts) == {"untrusted"}


def test_keys_that_the_log_lacks_are_no_missing_support():
    table = pl.concat(
        [
            policies(new=BETTER).with_columns(shop=1),
            policies(new=[0] * 9 + [1]).with_columns(shop=2),
        ]
    )
    found = opelint.check(sound_log().with_columns(shop=1), table).policies["new"]
    assert (found.verdict, found.doubtful_support) == ("better", 0)


def test_rare_large_refunds_are_allowed_for():
    def log_of(random, rows=10_000):
        profit = 10.0 * (random.random(rows) < 0.1) - 500 * (random.random(rows) < 0.0005)
        return pl.DataFrame(
            {"action": random.integers(4, size=rows), "reward": profit, "propensity": 0.25}
        )

    misled, verdicts = verdicts_over_seeds(log_of, [0, 0, 0, 1], 0.75, seeds=200)
    assert misled <= 0.065 * 200
    assert verdicts.count("better") <= 0.025 * 200


def test_a_segment_has_its_own_design_effect():
    members = pl.concat([sound_log(200, seed=1).with_row_index("user_id")] * 10)
    guests = sound_log(100_000).with_row_index("user_id", 1_000)
    log = pl.concat([guests, members]).with_columns(member=pl.col("user_id") < 1_000)
    _, found = judged(log, by="member").segments
    assert found.expected_events == pytest.approx(judged(members).expected_events, rel=0.05)


def test_only_a_leader_among_close_rivals_has_its_low_end_lowered():
    log = sound_log(40_000, np.ones(20), [0.1])
    report = opelint.check(log, policies(**{f"p{n}": np.eye(20)[n] for n in range(20)}))
    leader, second = (report.policies[name] for name in report.ranking[:2])
    alone = [judged(log, np.eye(20)[int(each.name[1:])]).value for each in (leader, second)]
    assert leader.value.low < alone[0].low - 0.2 * alone[0].width / 2
    assert (leader.value.high, second.value) == (alone[0].high, alone[1])
    clear = opelint.check(sound_log(), policies(new=BETTER, old=WORSE)).policies["new"]
    assert clear.value == judged(sound_log()).value
