"""The lift: one policy's mean minus another's, on the same rows."""

import numpy as np
from scipy.special import ndtri

from opelint.arrays import Floats
from opelint.estimate.means import REWARD, WEIGHT, WeightedMean
from opelint.estimate.scale import Orientation, RewardScale
from opelint.estimate.terms import Combination
from opelint.estimate.value import imagined_reward, padded, support_allowance
from opelint.facts.interval import Interval


def paired_error(mean: WeightedMean, baseline: WeightedMean) -> Combination:
    return mean.error() + baseline.error(sign=-1)


def lifts(
    mean: WeightedMean, baseline: WeightedMean, scale: RewardScale, alpha: float, doubtful: Floats
) -> list[Interval]:
    table, reward, z = mean.table, baseline.term(REWARD), -ndtri(alpha)
    effect = table.design_effect(paired_error(mean, baseline))
    event = table.product(reward, reward) / (baseline.weight * table.total(reward))
    one_event, heaviest = effect * np.nan_to_num(event), table.highest[mean.term(WEIGHT)]
    below, above = support_allowance(mean, doubtful)
    ends = [mean.estimate - baseline.estimate]
    for side, imagined, allowance in ((-1, 0.0, below), (1, imagined_reward(mean, scale), above)):
        centre, padded_variance = padded(mean, imagined)
        own = mean.deviations(centre, 1 / (mean.weight + heaviest))
        variance = padded_variance - table.squares(own) + table.squares(own + baseline.error(-1))
        reach = allowance + one_event + z * np.sqrt(effect * variance + one_event**2)
        ends.append(centre - baseline.estimate + side * reach)
    turned = Orientation(0.0, scale.orientation.sign)
    return [turned.interval(*each) for each in np.transpose(ends).tolist()]
