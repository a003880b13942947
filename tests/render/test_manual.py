import os

import pytest
from typer.testing import CliRunner

from opelint.cli.app import app
from opelint.lint.catalogue import all_rules
from tests.conftest import ROOT


def rule(*arguments):
    return CliRunner().invoke(app, ["rule", *arguments], catch_exceptions=False).stdout


def test_it_lists_every_rule_and_imports_no_numeric_library(cli):
    done = cli("rule", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert all(f"{each.code} {each.name}" in done.stdout for each in all_rules().values())
    assert "typer" in imported
    assert not imported & {"numpy", "polars", "scipy", "sklearn", "jinja2", "matplotlib"}


@pytest.mark.parametrize("selector", ["OVL001", "ovl001", "low-ess"])
def test_it_explains_a_rule_with_its_thresholds(selector):
    text = " ".join(rule(selector).split())
    assert all(f"{title} {body}" in text for title, body in all_rules()["OVL001"].sections.items())
    assert text.endswith("--thresholds OVL001.min_ess=10")


def test_a_prefix_explains_its_family():
    assert rule("POL").count("What it checks") == sum(code[:3] == "POL" for code in all_rules())
    assert max(map(len, rule("ALL").splitlines())) <= 80


def test_an_unknown_rule_exits_with_2_and_suggests_the_nearest(cli):
    done = cli("rule", "low-es")
    assert (done.returncode, done.stdout) == (2, "")
    assert "Did you mean 'low-ess'?" in done.stderr


def test_the_page_of_rules_is_current():
    assert rule("--output-format", "markdown") == (ROOT / "docs/rules.md").read_text("utf-8"), (
        "Run: opelint rule --output-format markdown > docs/rules.md"
    )
