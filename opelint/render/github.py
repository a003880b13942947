"""Workflow commands, which GitHub Actions shows as annotations."""

from collections.abc import Iterable

from opelint.decide.records import ReportData
from opelint.render import wording
from opelint.render.escaping import printable

MOST_PER_LEVEL = 10
"""GitHub drops a step's further annotations in silence."""
MOST_VERDICTS = 12


def annotations(report: ReportData) -> str:
    """One for the decision, and one per rule that found a cause."""
    levels: dict[str, list[tuple[str, list[str]]]] = {"notice": [], "error": [], "warning": []}
    answer = [*wording.answer(report, MOST_VERDICTS), wording.status(report)]
    levels["error" if wording.unmet_gate(report) else "notice"].append(
        (report.decision.headline, answer)
    )
    background = [f"{label}: {text}" for label, text in wording.inputs(report)]
    background += [f"Not run: {line}" for line in wording.not_run(report)]
    levels["notice"].append(("What was checked", background))
    for group in wording.group_findings(report.findings):
        levels[group.severity].append((group.title, [*group.lines(), group.explains()]))
    commands = []
    for level, entries in levels.items():
        if len(entries) > MOST_PER_LEVEL:
            rest = [
                line for title, lines in entries[MOST_PER_LEVEL - 1 :] for line in (title, *lines)
            ]
            entries[MOST_PER_LEVEL - 1 :] = [(f"Further {level}s", rest)]
        commands += [_command(level, f"opelint: {title}", lines) for title, lines in entries]
    return "".join(commands)


def _command(level: str, title: str, lines: Iterable[str]) -> str:
    title = _data(title).replace(":", "%3A").replace(",", "%2C")
    return f"::{level} title={title}::{'%0A'.join(_data(line) for line in lines if line)}\n"


def _data(text: str) -> str:
    return printable(text).replace("%", "%25")
