"""A candidate under each bandwidth of the sweep."""

from collections.abc import Sequence
from itertools import groupby

from opelint.diagnose.support import ON_UNSEEN
from opelint.facts.blur import BandwidthPoint, Blur
from opelint.measure.passes import Passes
from opelint.measure.timeline import compare_now


def measure_blur(passes: Passes, others: Sequence[Passes], name: str) -> Blur | None:
    if (kernel := passes.setup.weighting.blurring) is None:
        return None
    points = (_point(each, name) for each in (passes, *others))
    sweep = sorted(points, key=lambda point: point.bandwidth)
    runs = ([point.bandwidth for point in run] for _, run in groupby(sweep, lambda p: p.verdict))
    same = next(run for run in runs if kernel.bandwidth in run)
    outside, logged = share_outside(passes, name), kernel.logged
    return Blur(kernel.bandwidth, same[0], same[-1], outside, logged.low, logged.high, sweep)


def share_outside(passes: Passes, name: str) -> float:
    mean = passes.mean(name)
    return float((mean.table.total(mean.term(ON_UNSEEN)) / passes.logged.weight).item())


def _point(passes: Passes, name: str) -> BandwidthPoint:
    kernel = passes.setup.weighting.blurring
    assert kernel is not None
    result, _ = compare_now(passes, name, passes.log.goal)
    return BandwidthPoint(kernel.bandwidth, result.lift, result.verdict)
