import html
import re
from dataclasses import replace

import pytest

import opelint
from opelint.words import figure
from tests.render import runs

FORMATS = ["text", "verbose", "markdown", "html", "junit", "github"]


def read(run, format):
    output = re.sub(r"<style>.*?</style>", "", runs.rendered(run, format), flags=re.S)
    if format == "html":
        output = re.sub(r"<[^>]*>", " ", output)
    return " ".join(html.unescape(output).replace("%25", "%").split())


@pytest.mark.parametrize("format", ["text", "markdown", "html", "junit", "github"])
def test_every_output_counts_unused_rows_and_lists_the_mapping(format):
    report = runs.report("some unusable")
    log = replace(report.log, left_out={"checkpoints": 3}, notes=["A title was skipped."])
    text = " ".join(html.unescape(replace(report, log=log).render(format)).split())
    for fact in ["7 cannot be used", "checkpoints (3)", "A title was skipped."]:
        assert fact in text
    assert ("reward=reward" in text) == (format != "text")


@pytest.mark.parametrize("format", FORMATS)
def test_every_output_names_the_question_and_sizes_the_test(format):
    text, test = read("eight", format), runs.report("eight").decision.ab_test
    for fact in [
        "Home page ranker",
        "more is better",
        "against 'live'",
        "2027-01-01 to 2027-01-14",
    ]:
        assert fact in text
    assert re.search(rf"{test.rows_per_arm:,} rows per arm .*? \d+ \w+ of all traffic", text)
    assert all(name in text for name in runs.report("eight").log.metrics)
    # A rule's manual is the same in every report.
    assert "logging policy" not in re.sub(r"About this rule.*?Diagnostics", "", text)


@pytest.mark.parametrize("format", FORMATS)
def test_a_broken_guardrail_is_no_winner(format):
    text = read("eight", format)
    assert re.search(r"bait[ |*]+✗ ruled out|'bait' is ruled out", text)
    assert not re.search(r"bait[ |*]+▲|'bait' is better", text)


def test_a_ruled_out_candidate_follows_the_winner_though_its_value_is_higher():
    assert runs.report("eight").ranking[0] == "bait"
    assert re.findall(r"(\w+) [▲✗] (?:better|ruled out) \+\d+% \(", read("eight", "text")) == [
        "safe",
        "bait",
    ]
    assert re.search(r"bait \(ruled out\) [^%]* >99%", read("eight", "verbose"))


def test_less_is_better_turns_the_words():
    assert "That is the figure to get below." in read("less", "markdown")
    assert re.search(r"'timid' leads '\w+' by 0", read("less", "text"))
    report = opelint.check(runs.log(), runs.FOUR, reward="-reward", resamples=50)
    assert report.decision.recommended == "timid"
    assert "to find a fall of" in " ".join(report.to_text().split())


def test_a_ratio_is_not_called_a_mean():
    text = read("ratio", "markdown")
    assert "Value is 'revenue' per 'click'." in text
    assert "There is no DM or DR for a ratio." in text


def test_the_value_of_a_baseline_that_cannot_be_judged_is_withheld():
    report = opelint.check(runs.log(), runs.FOUR, baseline="wild", resamples=50)
    assert "against 'wild'." in " ".join(report.to_text().split())
    assert "This log gives no trusted value for 'wild'." in report.to_markdown()
    assert 'id="values"' not in report.to_html()


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("run", ["costs", "signed", "eight"])
def test_no_figure_or_tick_has_an_exponent(run, format):
    assert re.findall(r"\de[-+\N{MINUS SIGN}]?0?\d\b", read(run, format)) == []


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (8.69e-05, "0.0000869"),
        (-1e-9, "-0.000000001"),
        (0.25, "0.25"),
        (-0.0, "0"),
        (1234567.8, "1,234,568"),
        (2e-12, "2e-12"),
        (3e20, "3e+20"),
    ],
)
def test_figures_read_as_people_write_them(value, text):
    assert figure(value) == text
