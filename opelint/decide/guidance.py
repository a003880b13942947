"""The words beside the numbers: which estimators to read, and what had to be assumed."""

from collections.abc import Iterator, Sequence

from opelint.decide.records import Advice, Assumption, Candidate
from opelint.facts.interval import Overlap
from opelint.lint.rule import Evidence
from opelint.words import count, quoted

_ADVICE: dict[Overlap, str] = {
    "strong": "Go by the value and its interval. IPS and SNIPS with their bootstrap intervals "
    "are adequate for screening, and should agree with it.",
    "moderate": "Go by the value and its interval. Use SNIPS and Switch-DR as stress tests, "
    "and look at the whole tau sweep rather than at one tau.",
    "weak": "Make no go/no-go decision from any estimator, however narrow its interval. Collect "
    "randomised traffic first.",
}
_UNCHECKED = {
    "served_action": "Users saw the logged action: nothing overrode it after sampling.",
    "row_weight": "The log was not down-sampled by reward or action.",
    "event_id": "No event appears twice.",
    "cluster": "Rows of different events are independent, as if no user came back.",
    "timestamp": "Rewards did not drift, and the newest rows have received theirs.",
}


def advise(policies: Sequence[Candidate]) -> list[Advice]:
    return [
        Advice(overlap, names, text)
        for overlap, text in _ADVICE.items()
        if (names := [policy.name for policy in policies if policy.overlap == overlap])
    ]


def assumptions(evidence: Evidence, policies: Sequence[Candidate]) -> Iterator[Assumption]:
    log = evidence.log
    for role, text in _UNCHECKED.items():
        if not log.has(role):
            yield Assumption(text, "user_id" if role == "cluster" else role)
    if log.propensity_fit:
        yield Assumption("The features hold all that the logger knew of the reward.")
    if log.has("logger_column"):
        yield Assumption("Each event went to a logger at random, with the same shares everywhere.")
    if log.logger and log.logger.scores_only_shown:
        yield Assumption(
            "The logger could only reorder the items that it showed, as its scores list no others."
        )
    if unrecorded := [policy for policy in policies if policy.table.may_have_seen_log]:
        which = "No candidate was"
        if len(unrecorded) < len(policies):
            verb = "was" if len(unrecorded) == 1 else "were"
            which = f"{quoted((policy.name for policy in unrecorded), most=3)} {verb} not"
        yield Assumption(f"{which} trained or chosen on this log.", "trained_on")
    for name, metric in log.metrics.items():
        if metric.filled:
            rows = count(metric.filled, "row")
            yield Assumption(
                f"--missing-reward is right for the {rows} of '{name}' that it filled."
            )
    for text in dict.fromkeys(text for policy in policies for text in policy.assumes):
        names = [policy.name for policy in policies if text in policy.assumes]
        yield Assumption(text if len(names) == len(policies) else f"For {quoted(names, 3)}: {text}")
    if policies:
        yield Assumption("The A/B test will meet the same users and items as the log did.")
