"""What a simulated run earned, and how sure that figure is."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from opelint.arrays import Floats
from opelint.estimate.bootstrap import percentile_interval, resample
from opelint.estimate.value import ALPHA
from opelint.facts.interval import Interval
from opelint.lab.carousel.simulator import Carousel, Visits

BUCKETS = 2_048
RESAMPLES = 1_000


@dataclass(frozen=True)
class RunTotals:
    """The sums of one run. The first two rows of each are slots seen and clicks."""

    batches: Floats
    """A column per batch; the further rows are visits with a click, and regret."""
    buckets: Floats
    """Visits are independent given the past, and are dealt out to these columns in turn.

    So every bucket has the same share of each batch, and learning is not taken for noise.
    """
    actions: Floats
    """A column per playlist."""


@dataclass(frozen=True)
class Performance:
    mean_reward: Interval
    """Clicks per slot seen."""
    relative_value: Interval
    """`mean_reward` over that of the random bandit."""
    clicks: float
    stream_rate: float
    """The share of visits with a click."""
    regret: float
    """The streams lost, in expectation, by not giving every user their own best carousel."""


def sum_run(carousel: Carousel, run: Iterable[Visits]) -> RunTotals:
    size, playlists = carousel.options.batch_users, carousel.problem.actions
    bucket_count = min(BUCKETS, size * carousel.options.batches)
    batches, buckets, actions = [], np.zeros((2, bucket_count)), np.zeros((2, playlists))
    for batch, visits in enumerate(run):
        bucket = (visits.visit + batch * size) % bucket_count
        for sums, places in ((buckets, bucket), (actions, visits.actions)):
            sums[0] += np.bincount(places, minlength=sums.shape[1])
            sums[1] += np.bincount(places[visits.clicks], minlength=sums.shape[1])
        streams = len(np.unique(visits.visit[visits.clicks]))
        batches.append([len(bucket), visits.clicks.sum(), streams, visits.regret])
    return RunTotals(np.array(batches).T, buckets, actions)


def performance(
    runs: Sequence[RunTotals], baselines: Sequence[RunTotals], visits: int
) -> Performance:
    """`baselines` are the random bandit's runs with the same seeds.

    One run's intervals resample its visits, and so hold for the path that its learning took.
    Those of several runs come from their spread, and hold for the bandit.
    """
    seen, clicks, streams, regret = np.array([run.batches.sum(axis=1) for run in runs]).T
    with np.errstate(divide="ignore", invalid="ignore"):
        if len(runs) == 1:
            both = np.vstack([runs[0].buckets, baselines[0].buckets])
            own, base = np.split(resample(both, RESAMPLES, seed=0), 2)
            rewards, base_rewards, interval = own[1] / own[0], base[1] / base[0], _bootstrap
        else:
            base_seen, base_clicks = np.array([run.batches[:2].sum(axis=1) for run in baselines]).T
            rewards, base_rewards, interval = clicks / seen, base_clicks / base_seen, _between_runs
        reward, relative = interval(rewards), interval(rewards / base_rewards)
    if relative.width == 0:
        relative = Interval(relative.estimate)
    means = (float(np.mean(values)) for values in (clicks, streams / visits, regret))
    return Performance(reward, relative, *means)


def best_first(bandits: Mapping[str, Performance]) -> dict[str, Performance]:
    return dict(sorted(bandits.items(), key=lambda pair: -pair[1].mean_reward.estimate))


def _bootstrap(values: Floats) -> Interval:
    """Without a click, resampling would claim certainty."""
    return percentile_interval(values) if 0 < values[0] < math.inf else _bare(values[0])


def _between_runs(values: Floats) -> Interval:
    mean = float(values.mean())
    if not 0 < mean < math.inf:
        return _bare(mean)
    reach = float(stdtrit(len(values) - 1, 1 - ALPHA) * values.std(ddof=1) / math.sqrt(len(values)))
    return Interval(mean, max(mean - reach, 0), mean + reach)


def _bare(estimate: float) -> Interval:
    return Interval(0.0 if estimate == 0 else math.nan)
