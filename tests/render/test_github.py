from dataclasses import replace

from opelint.lint.catalogue import all_rules
from tests.render import runs


def test_annotations_are_one_per_cause():
    titles = [line.split("::")[1] for line in runs.rendered("four", "github").splitlines()]
    assert titles == [
        "notice title=opelint%3A A/B test 'bold'.",
        "notice title=opelint%3A What was checked",
        "error title=opelint%3A OVL001 low-ess",
        "warning title=opelint%3A DEC002 worse-than-logging",
    ]


def test_an_unmet_gate_is_an_error_annotation():
    assert "::error title=opelint%3A Keep the logging policy.::" in runs.rendered("costs", "github")


def test_no_finding_is_lost_to_githubs_limit_of_ten():
    report = runs.report("four")
    findings = [replace(report.findings[0], code=code) for code in all_rules()]
    output = replace(report, findings=findings).to_github()
    errors = [line for line in output.splitlines() if line.startswith("::error")]
    assert len(errors) == 10
    assert all(f"{rule.code} {rule.name}" in "".join(errors) for rule in all_rules().values())
