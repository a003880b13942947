"""The rules' docstrings, for a terminal and for the docs."""

from collections.abc import Sequence

from opelint.lint.rule import Rule
from opelint.render.text_page import GAP, STYLES, TextPage


def listed(rules: Sequence[Rule]) -> TextPage:
    page = TextPage()
    for rule in rules:
        _title(page, rule)
        page.paragraph(rule.summary, lead=" " * len(f"{rule.code} "))
    page.blank()
    page.paragraph(("'opelint rule CODE' explains one; a name or a prefix works too.", "dim"))
    return page


def explained(rules: Sequence[Rule]) -> TextPage:
    page = TextPage()
    for rule in rules:
        page.blank()
        _title(page, rule)
        page.paragraph(rule.summary)
        for heading, text in rule.sections.items():
            page.heading(heading)
            page.paragraph(text, lead=GAP)
        if rule.thresholds:
            page.heading("Thresholds, with their defaults")
        for name, default in rule.thresholds.items():
            page.paragraph(f"--thresholds {rule.code}.{name}={default:g}", lead=GAP)
    return page


def markdown(rules: Sequence[Rule]) -> str:
    from opelint.render.templating import render

    return render("rules.md.jinja", rules=rules)


def _title(page: TextPage, rule: Rule) -> None:
    severity = (rule.severity, STYLES[rule.severity])
    page.paragraph((f"{rule.code} {rule.name}", "bold"), " (", severity, ")")
