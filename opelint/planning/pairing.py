"""A candidate and the baseline on one metric: what every part of a plan starts from."""

from opelint.caching import cached
from opelint.estimate.setup import WHOLE
from opelint.estimate.terms import LOGGER
from opelint.facts.candidate import Evaluation
from opelint.facts.log import LogFacts
from opelint.facts.metric import Metric
from opelint.measure.compare import Standing
from opelint.measure.passes import Passes
from opelint.planning.inefficiency import PolicyWeights


class Side:
    """The candidate, or a named baseline."""

    def __init__(self, passes: Passes, log: LogFacts, standing: Standing) -> None:
        self.mean, self.events = standing.mean, standing.events.item()
        self.overlap = standing.grades()[0]
        self.weights = PolicyWeights(passes, log, standing)
        # A few heavy rows hide the clustering that a longer log will show.
        effects = self.mean.design_effect, self.mean.of(LOGGER).design_effect
        self.design_effect = max(effect.item() for effect in effects)


class Pairing:
    def __init__(self, passes: Passes, log: LogFacts, policy: Evaluation, metric: Metric) -> None:
        self.passes, self.log, self.metric = passes, log, metric
        self.result, self.scale = policy.results[metric.name], passes.scales[metric.name]
        self.own, self.baseline = (
            Standing(passes, name, metric, WHOLE) for name in (policy.name, passes.setup.baseline)
        )
        self.logged = self.own.mean.of(LOGGER)

    @cached
    def sides(self) -> list[Side]:
        """The policies whose overlap counts: the candidate, and then a baseline that is named."""
        named = {each.mean.policy: each for each in (self.own, self.baseline)}
        return [Side(self.passes, self.log, each) for name, each in named.items() if name != LOGGER]

    @property
    def lacks_support(self) -> bool:
        return any(side.weights.lacks_support for side in self.sides)
