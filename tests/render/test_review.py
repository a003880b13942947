import html
import re
from dataclasses import replace

import matplotlib
import pytest

import opelint
from opelint.lint.catalogue import all_rules
from opelint.options.check import MAX_CANDIDATES, MAX_SEGMENTS
from opelint.render.tables import inline, interval_cell
from tests.render import runs

QUESTIONS = [
    "What to do",
    "What changed",
    "Why it matters",
    "How reliable it is",
    "What was assumed",
]
CHARTS = ["drivers", "values", "periods", "propensities", "weights", "tau-sweep", "decomposition"]
ORACLE_CHARTS = ["contributions", "errors", "top-1", "tau-errors"]


def charts(run):
    return re.findall(r'<svg class="chart" id="(.*?)"', runs.rendered(run, "html"))


@pytest.mark.parametrize("run", runs.RUNS)
def test_both_formats_answer_the_same_questions_in_order(run):
    page, text = runs.rendered(run, "html"), runs.rendered(run, "markdown")
    assert re.findall(r"<h2>(.*)</h2>", page) == re.findall(r"^## (.*)", text, re.M) == QUESTIONS
    assert not re.search(r"\b(nan|inf)\b|>None<|\| None", page + text)
    ids = re.findall(r'<[^<>]* id="(.*?)"', page)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:href="|url\()#([\w-]+)', page)) <= set(ids)


def test_charts_are_drawn_where_there_is_something_to_draw():
    assert charts("example") == CHARTS
    assert set(charts("oracle")) == {*CHARTS, *ORACLE_CHARTS} - {"periods"}
    assert charts("log alone") == ["propensities"]
    assert charts("no usable row") == []


def test_markdown_has_every_chart_as_a_table():
    text = runs.rendered("oracle", "markdown")
    assert not re.search(r"<svg|<img|!\[", text)
    assert set(re.findall(r"^### (.*)", text, re.M)) >= {
        "What 'bold' does differently",
        "What makes up the oracle value of 'wild'",
        "Values of the trusted candidates",
        "Rows by propensity",
        "Rows by weight",
        "Switch-DR as tau grows",
        "DR-os as lambda grows",
        "What DR is made of",
        "Estimators against the oracle",
        "Switch-DR's error as tau grows",
    }


def test_tables_hold_the_reports_figures():
    [row] = re.findall(
        r"^\| bold \| \*\*▲ better\*\* \|(.*)", runs.rendered("four", "markdown"), re.M
    )
    shown = [float(number) for number in re.findall(r"[\d.]+", row)]
    policy = runs.report("four").policies["bold"]
    lift, value = (list(vars(each).values()) for each in (policy.relative_lift, policy.value))
    assert shown[:3] == pytest.approx([100 * share for share in lift], abs=0.5)
    assert shown[3:] == pytest.approx(value, abs=0.0005)


def test_an_untrusted_estimate_is_withheld_or_struck_out():
    wild, text = runs.report("four").policies["wild"], runs.rendered("four", "markdown")
    assert inline(interval_cell(wild.value)) not in text
    snips = interval_cell(wild.estimates["snips"])
    assert text.count(inline(snips)) == text.count(f"~~{inline(snips)}~~") == 1
    assert f"<s>{snips.text}</s>" in runs.rendered("four", "html")
    assert "wild" not in text.partition("## What changed")[2].partition("## How reliable")[0]


@pytest.mark.parametrize("format", ["verbose", "markdown", "html", "json"])
def test_intervals_that_lean_on_the_model_say_so(format):
    text = " ".join(html.unescape(runs.rendered("oracle", format)).split())
    assert "The intervals of DM, Switch-DR and DR-os leave out the reward model's error." in text


def test_a_finding_brings_its_rules_docstring():
    why = all_rules()["OVL001"].sections["Why it matters"]
    assert why in runs.rendered("four", "markdown")
    assert why in html.unescape(runs.rendered("four", "html"))


def test_the_users_matplotlib_settings_change_no_byte():
    expected = runs.rendered("log alone", "html")
    with matplotlib.rc_context({"font.size": 30, "axes.grid": True, "text.usetex": True}):
        assert runs.report("log alone").to_html() == expected
        assert matplotlib.rcParams["font.size"] == 30


@pytest.mark.parametrize(("length", "listed"), [(60, MAX_CANDIDATES), (2000, 50)])
def test_markdown_fits_a_step_summary_at_the_limits(length, listed):
    report = runs.report("example")
    model = report.policies["personalised"]
    segments = [replace(model.segments[0], name=f"{at:s>60}") for at in range(MAX_SEGMENTS)]
    names = [f"{at:n>{length}}" for at in range(MAX_CANDIDATES)]
    policies = {name: replace(model, name=name, segments=segments) for name in names}
    text = replace(report, policies=policies, ranking=names).to_markdown()
    assert len(text.encode()) <= 2**20
    assert sum(f"| {name} | **▲" in text for name in names) == listed
    assert ("To fit a step summary" in text) == (listed < MAX_CANDIDATES)


def test_a_notebook_gets_the_page_in_a_frame():
    [inner] = re.fullmatch(
        r'<iframe [^<>]* srcdoc="([^"<>]*)"></iframe>', runs.report("log alone")._repr_html_()
    ).groups()
    assert html.unescape(inner).endswith(runs.rendered("log alone", "html").partition("<head>")[2])


def test_the_open_bandit_data_with_an_oracle(data):
    log, oracle = (data / "obd" / kind / "women/women.csv" for kind in ("bts", "random"))
    text = opelint.check(log, uniform=True, oracle=oracle).to_markdown()
    assert "| uniform | **! untrusted** | withheld (OVL001) |" in text
    assert re.search(r"\| uniform \(untrusted\) \| ~~0\.00744 .*?~~ \| ~~0\.00237 ", text)
