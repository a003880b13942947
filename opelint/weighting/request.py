"""What a weighting is made from, and the refusals that several share."""

from collections.abc import Sequence
from dataclasses import dataclass

from opelint.engine.events import Slots
from opelint.engine.profile import Profile
from opelint.errors import OpelintError
from opelint.facts.log import SlateFacts
from opelint.inputs.implied import BUILT_IN
from opelint.inputs.keyed import Layout
from opelint.inputs.log import Log
from opelint.options.check import CheckOptions
from opelint.words import percent, quoted

MAX_BELOW_GAP = 0.01
"""The share of rows whose joint probability may be unknown; they are weighed on their own. A
judgement: a few lost rows should not rule a log out."""


@dataclass(frozen=True)
class Request:
    log: Log
    profile: Profile
    slates: SlateFacts
    loggers: Sequence[Layout]
    options: CheckOptions

    @property
    def slots(self) -> Slots:
        return self.profile.cells.slots

    @property
    def logger_is_uniform(self) -> bool:
        return [each.form for each in self.loggers] == [BUILT_IN]

    @property
    def joint_is_known(self) -> bool:
        """Whether the logger's probabilities of whole slates are."""
        return "event_id" in self.log.roles and (
            "conditional_propensity" in self.log.roles
            or self.slates.uniform_ranking
            or (bool(self.loggers) and all(map(has_joint, self.loggers)))
        )

    def require_whole_events(self) -> None:
        model, below_gap = self.options.slates, self.slates.below_gap
        if "event_id" not in self.log.roles:
            raise OpelintError(f"--slates {model} needs each row's event. Name it with --event-id.")
        if below_gap > MAX_BELOW_GAP:
            raise OpelintError(
                f"--slates {model} needs every slot of an event, and {percent(below_gap)} of the "
                f"rows of {self.log.name} are below one that it lacks. Sample whole events, "
                "not rows."
            )

    def require_joint(self) -> None:
        self.require_whole_events()
        if not (self.joint_is_known or self.slates.repeats):
            raise OpelintError(
                f"--slates {self.options.slates} needs the probability of each slot given those "
                "above it. Give --conditional-propensity, or the logger's scores with --logger."
            )


def require_order(log: Log, slots: Slots, needed_by: str, from_top: bool = False) -> None:
    if len(slots) > 1 and not (slots.is_complete if from_top else slots.is_ordered):
        raise OpelintError(
            f"{log.name}: {needed_by} needs to know each slot's place from the top, which "
            f"{quoted(slots.labels)} in column '{log.roles['position']}' do not tell. Number them "
            "1, 2, 3 and so on, with none left out."
        )


def has_joint(layout: Layout) -> bool:
    """Whether its form gives the probabilities of whole slates. A table of 0 and 1 does too."""
    return bool(layout.choose or layout.has_conditional or layout.own_share) or layout.form in (
        BUILT_IN,
        "deterministic",
    )
