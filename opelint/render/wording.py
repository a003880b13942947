"""A Report in few words: what every rendering says about findings, inputs and the outcome."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from opelint.decide.records import Candidate, Outcome, ReportData
from opelint.facts.interval import Verdict
from opelint.facts.log import LogFacts
from opelint.facts.oracle import OracleFacts
from opelint.lint.catalogue import all_rules
from opelint.lint.linter import Finding
from opelint.lint.rule import Rule, Severity
from opelint.render import question, reliance
from opelint.render.metric_tables import result_cell
from opelint.render.standing import in_order, standing, tally, trusted
from opelint.render.tables import inline, interval_cell
from opelint.words import count, figure, listing, quoted

TONES: dict[Outcome, Verdict] = {
    "test": "better",
    "log_sound": "better",
    "cannot_tell": "inconclusive",
    "keep": "worse",
    "untrusted": "untrusted",
    "log_faulty": "untrusted",
}
"""The verdict whose look a decision takes."""

_ASSUMED = {
    "served_action": "no overrides",
    "row_weight": "no down-sampling",
    "event_id": "no duplicates",
    "user_id": "no returning users",
    "timestamp": "no drift",
    "trained_on": "no training on this log",
}
"""Assumptions in a word or two, by the column that would check them."""

_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)


@dataclass(frozen=True)
class FindingGroup:
    """What one rule found at one severity, with the findings that this explains."""

    rule: Rule
    severity: Severity
    findings: list[Finding]
    consequences: list["FindingGroup"]

    @property
    def title(self) -> str:
        return f"{self.rule.code} {self.rule.name}"

    def lines(self, most: int = 3) -> list[str]:
        """Each message and each remedy once. Past `most` messages, only the candidates' names."""
        lines: list[str] = []
        remedies, told, untold = set(), set(), []
        for message, alike in grouped(self.findings, finding_message).items():
            names = [found.policy for found in alike if found.policy is not None]
            if names and len(lines) >= most:
                untold += names
                continue
            if alike[0].remedy in remedies:
                message = message.removesuffix(alike[0].remedy)
            remedies.add(alike[0].remedy)
            told.update(names)
            who = f"{listing(names, most)}: " * bool(names)
            lines.append((who + message).rstrip())
        if others := [name for name in untold if name not in told]:
            lines.append(f"Likewise for {quoted(dict.fromkeys(others), most)}.")
        elif untold:
            lines.append(f"The JSON report has {len(untold):,} more like this.")
        return lines

    def explains(self) -> str:
        titles = dict.fromkeys(consequence.title for consequence in self.consequences)
        return f"This also explains {listing(titles, len(titles))}." if titles else ""


def finding_message(found: Finding) -> str:
    """It names the metric, if that is not the goal."""
    if found.metric is None or f"'{found.metric}'" in found.message:
        return found.message
    return f"On '{found.metric}': {found.message}"


def group_findings(findings: Sequence[Finding], cause: str | None = None) -> list[FindingGroup]:
    """The findings that have no cause, or those that have this one."""
    own = (found for found in findings if found.cause == cause)
    gathered = []
    for (code, severity), alike in grouped(own, lambda f: (f.code, f.severity)).items():
        consequences = (
            group_findings(findings, code) if cause is None and severity == "error" else []
        )
        gathered.append(FindingGroup(all_rules()[code], severity, alike, consequences))
    return gathered


def grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    by_key: dict[_Key, list[_Item]] = {}
    for item in items:
        by_key.setdefault(key(item), []).append(item)
    return by_key


def answer(report: ReportData, most: int) -> list[str]:
    """The decision and the first `most` verdicts, where there is no room for a table."""
    decision, policies = report.decision, in_order(report)
    lines = [report.settings.title or "", f"{decision.headline} {decision.explanation}"]
    lines += [question.ab_test(report), *decision.steps, question.sentence(report)]
    lines += [_verdict(policy) for policy in policies[:most]]
    if rest := policies[most:]:
        lines.append(f"The other candidates: {tally(map(standing, rest))}.")
    return [*filter(None, lines), basis(report.log)]


def _verdict(policy: Candidate) -> str:
    text = f"'{policy.name}' is {standing(policy)}. {policy.reason}"
    if policy.verdict == "untrusted" or not policy.metrics:
        return text
    results = (f"'{name}' {inline(result_cell(each))}" for name, each in policy.metrics.items())
    return f"{text} Also measured: {'; '.join(results)}."


def unmet_gate(report: ReportData) -> bool:
    return report.settings.require_better and report.decision.recommended is None


def status(report: ReportData) -> str:
    levels = Counter(finding.severity for finding in report.findings)
    found = f"{count(levels['error'], 'error')} and {count(levels['warning'], 'warning')}"
    gate = ", and --require-better is not met" if unmet_gate(report) else ""
    level = report.settings.fail_on
    setting = "" if level == "error" else f" (--fail-on {level})"
    text = f"The check {'passed' if report.passed else 'failed'} with {found}{setting}{gate}."
    winner = report.decision.recommended
    errors = [finding for finding in report.findings if finding.severity == "error"]
    if winner and errors and not any(error.concerns(winner) for error in errors):
        text += f" No error concerns '{winner}'."
    return text


def basis(log: LogFacts) -> str:
    """How many rows count, and how many do not."""
    text = f"Based on {count(log.rows, 'row')}."
    if unused := log.rows - log.used_rows:
        text = f"Based on {log.used_rows:,} of {count(log.rows, 'row')}: {unused:,} cannot be used."
    if log.left_out:
        kinds = (f"{kind} ({number:,})" for kind, number in log.left_out.items())
        text += f" Left out, as they are not decisions: {listing(kinds, len(log.left_out))}."
    return text


def acceptances(report: ReportData) -> list[str]:
    accepting = (policy for policy in in_order(report) if policy.accepted)
    return [
        f"You accepted {listing(codes, len(codes))} for {_who(report, [p.name for p in group])}."
        for codes, group in grouped(accepting, lambda policy: tuple(policy.accepted)).items()
    ]


def advice(report: ReportData) -> list[str]:
    return [
        f"{each.overlap.capitalize()} overlap, for {_who(report, each.policies)}: {each.text}"
        for each in report.advice
    ]


def overlap(report: ReportData) -> str:
    grades = (f"{each.overlap} for {_who(report, each.policies)}" for each in report.advice)
    sizes = sorted(policy.weights.ess for policy in report.policies.values())
    span = " to ".join(dict.fromkeys(figure(size) for size in (sizes[0], sizes[-1])))
    return (
        f"Overlap with the log is {'; '.join(grades)}. "
        f"In effect, an estimate rests on {span} of its {count(report.log.used_rows, 'row')}."
    )


def assumed_briefly(report: ReportData) -> str:
    brief = [_ASSUMED[each.column] for each in report.assumptions if each.column in _ASSUMED]
    rest = [each.text for each in report.assumptions if each.column not in _ASSUMED]
    return " ".join([f"{', '.join(brief)}."] * bool(brief) + rest)


def assumptions(report: ReportData) -> list[str]:
    return [
        each.text + (f" (Column {each.column} would check it.)" if each.column else "")
        for each in report.assumptions
    ]


def not_run(report: ReportData) -> list[str]:
    """A line per reason and set of candidates."""
    by_rule = grouped(report.skipped, lambda skip: (skip.reason, skip.code))
    lines: dict[tuple[str, str], list[str]] = {}
    for (reason, code), skips in by_rule.items():
        names = [skip.policy for skip in skips if skip.policy is not None]
        scope = f" for {quoted(names, 3)}" if 0 < len(names) < len(report.policies) else ""
        lines.setdefault((scope, reason), []).append(code)
    return [f"{', '.join(codes)}{scope}: {reason}." for (scope, reason), codes in lines.items()]


def not_on_oracle(oracle: OracleFacts) -> list[str]:
    reasons = grouped(oracle.not_evaluated, oracle.not_evaluated.__getitem__)
    return [f"No oracle value for {quoted(names, 3)}: {why}" for why, names in reasons.items()]


def inputs(report: ReportData) -> Iterator[tuple[str, str]]:
    """What was read and how, as labels and texts."""
    log, settings = report.log, report.settings
    sizes = [
        count(log.rows, "row"),
        "continuous actions" if log.has_amounts else count(log.actions, "action"),
    ]
    sizes += [count(log.positions, "position")] * (log.positions > 1)
    yield "Log", f"{log.source}: {', '.join(sizes)}"
    if log.start and log.end:
        yield "Period", f"{_minute(log.start)} to {_minute(log.end)} UTC"
    yield "Columns", ", ".join(f"{role}={column}" for role, column in log.columns.items())
    if log.used_rows:
        yield "Rewards", _rewards(log)
        least, mean, most = log.propensities.min, log.propensities.mean, log.propensities.max
        spread = f"{figure(least)} to {figure(most)}, mean {figure(mean)}"
        yield "Propensities", "densities" if log.has_amounts else spread
        yield "Resampling", f"{_units(log)}; {settings.resamples:,} resamples, seed {settings.seed}"
    files = grouped(report.policies.values(), lambda p: (p.source, p.form, tuple(p.keys)))
    for (source, form, keys), group in files.items():
        how = f"{form} form, " + (f"keyed by {listing(keys, len(keys))}" if keys else "no keys")
        origin = source if source == form else f"{source}: {how}"
        yield "Candidates", f"{origin} ({listing((policy.name for policy in group), 3)})"
    yield from (("Weights", line) for line in reliance.lines(report, trusted(in_order(report))))
    if report.model.narrows_lift or any(each.decomposition for each in report.policies.values()):
        yield "Reward model", _model(report)
    if oracle := report.oracle:
        size = count(oracle.rows, "row")
        yield "Oracle", f"{oracle.source}: {size}, value {figure(oracle.mean_reward)}"
    yield from (("Note", note) for note in log.notes)


def _who(report: ReportData, names: Sequence[str]) -> str:
    return "every candidate" if len(names) == len(report.policies) > 1 else quoted(names, 3)


def _minute(moment: str) -> str:
    return moment[:16].replace("T", " ")


def _rewards(log: LogFacts) -> str:
    rewards = log.rewards
    spread = "0 or 1" if rewards.binary else f"{figure(rewards.min)} to {figure(rewards.max)}"
    filled = f"; --missing-reward filled {log.filled_rewards:,}" if log.filled_rewards else ""
    mean = question.measure(log.goal) if log.goal.denominator else "mean"
    return f"{spread}, {mean} {inline(interval_cell(log.value))}{filled}"


def _units(log: LogFacts) -> str:
    if log.unit == "row":
        return "by row"
    text = f"by {log.unit} ({count(log.units, 'unit')}, design effect {figure(log.design_effect)}"
    if log.rows_without_unit:
        text += f", {count(log.rows_without_unit, 'row')} without one"
    return text + ")"


def _model(report: ReportData) -> str:
    model = report.model
    scores = {"AUC": figure(model.auc), "R²": figure(model.r2)}
    measured = listing(f"{name} {score}" for name, score in scores.items() if score != "n/a")
    use = "; it narrows the lift" * model.narrows_lift
    return model.description + (f"; held-out {measured}" if measured else "") + use
