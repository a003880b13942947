"""A small slice of `benchmarks/questions.py`. Its limits allow for the slice's own noise."""

import pytest

from benchmarks import questions
from benchmarks.trials import TRUSTED, run, share
from benchmarks.worlds import Sample, World


def test_each_metrics_truth_is_what_its_log_averages():
    world = World(0, "clicks", "softmax", "repeated users", 5, 4, rows=400_000, hit_rate=0.2)
    sample = Sample(world)
    policy, baseline = world.candidates(count=2).values()
    log, truths = questions.with_metrics(sample, policy, baseline)
    weight = policy[sample.context, sample.action] / sample.propensity
    for name, truth in truths.items():
        above, _, below = name.removeprefix("-").partition("/")
        total = weight @ log[below].to_numpy() if below else weight.sum()
        assert weight @ log[above].to_numpy() / total == pytest.approx(
            truth.value(policy), rel=0.03
        )
        if name in questions.UNCHANGED:
            assert truth.value(policy) == pytest.approx(truth.value(baseline), rel=1e-12)


def test_lifts_cover_and_guardrails_are_rarely_misjudged():
    found = run(questions.ask, (questions.draw_world(seed, max_rows=5_000) for seed in range(80)))
    lift, value, held, broken = questions.measures(found).values()
    assert share(found, TRUSTED) > 0.5
    assert min(lift, value) > 0.93
    assert max(held, broken) < 0.05
