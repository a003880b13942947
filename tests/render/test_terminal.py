import re
from dataclasses import replace

import pytest
from rich.cells import cell_len

import opelint
from opelint.render.tables import interval_cell
from tests.render import runs


def prose(run, format="verbose"):
    return " ".join(runs.rendered(run, format).split())


def summary(run):
    return prose(run, "text")


@pytest.mark.parametrize("format", ["text", "verbose"])
@pytest.mark.parametrize("run", runs.RUNS)
def test_it_opens_with_the_decision_in_80_columns(run, format):
    lines, report = runs.rendered(run, format).splitlines(), runs.report(run)
    assert report.decision.headline in lines[: 3 if report.settings.title else 1]
    assert (lines[-1] == report.decision.headline) == (format == "verbose")
    assert max(map(cell_len, lines)) <= 80


@pytest.mark.parametrize(("run", "most"), [("one", 20), ("example", 22), ("eight", 34)])
def test_a_check_without_errors_is_short(run, most):
    assert len(runs.rendered(run, "text").splitlines()) <= most


def test_fifty_long_names_and_eight_metrics_are_short_too():
    text = replace(runs.report("crowded"), findings=[]).to_text()
    assert len(text.splitlines()) <= 30
    assert "The first 3 of 50 candidates" in text
    assert all(name in text for name in runs.report("crowded").log.metrics)


def test_verbose_follows_the_setting_unless_told_otherwise(cli):
    report = opelint.check(runs.log(), runs.numbered(1), verbose=True)
    assert report.to_text() == runs.rendered("one", "verbose")
    assert report.to_text(verbose=False) == runs.rendered("one", "text")
    assert "Estimators" in cli("check", *runs.EXAMPLE, "--verbose").stdout
    assert "Estimators" not in summary("example")


def test_the_summary_keeps_what_was_assumed_and_asked_for():
    assert "Assumed: no overrides, no down-sampling, no training" in summary("example")
    assert "long_tail by device: desktop -36% (worse)" in summary("example")
    assert re.search(r"On the oracle: .* 'wild' leads 'bold' by", summary("oracle"))
    assert "You accepted LOG002 for every candidate." in summary("some unusable")
    assert "(better, breaks 'click')" in summary("less")


def test_the_summary_drops_only_the_steps_that_its_table_repeats():
    assert "Watch 'unsubscribe'" in summary("eight")
    assert "For 'small_step':" in summary("failing")
    assert "not worth a test" in prose("eight") and "not worth a test" not in summary("eight")


def test_guardrails_and_further_metrics_are_in_the_summary():
    assert re.search(r"bait ✗ ruled out \+82% .* strong 10k ✗ 2 broken", summary("eight"))
    assert re.search(r"unsubscribe ↓ \S+ \? unproven \+140% ✗ broken", summary("eight"))


def test_the_first_screen_tells_the_four_verdicts_apart_without_colour():
    screen = "\n".join(runs.rendered("four", "text").splitlines()[:24])
    for row in [
        r"bold +▲ better +\+\d+%",
        r"same +\? inconclusive",
        r"timid +▼ worse +-\d+%",
        r"wild +! untrusted +withheld \(OVL001\) +weak +3.4\n",
    ]:
        assert re.search(row, screen)


def test_an_untrusted_estimate_is_only_shown_in_brackets():
    estimate = interval_cell(runs.report("four").policies["wild"].estimates["snips"]).text
    assert estimate not in summary("four")
    assert prose("four").count(estimate) == prose("four").count(f"[{estimate}]") == 1


def test_consequences_are_folded_under_their_cause():
    assert {"OVL001", "OVL003"} <= {finding.code for finding in runs.report("four").findings}
    assert re.search(r"error OVL001 low-ess wild: .* This also explains OVL003", prose("four"))
    assert "error OVL003" not in prose("four")


def test_one_finding_on_many_candidates_stays_short():
    assert sum(finding.code == "DEC002" for finding in runs.report("fifty").findings) > 10
    assert prose("fifty").count("It lowers") == 3
    assert prose("fifty").count("Do not spend") == 1
    assert len(re.findall(r"candidate_\d+ [▲▼?!] ", prose("fifty"))) == 50


def test_it_says_what_was_read_and_what_did_not_run():
    for fact in [
        "cluster=user_id",
        "long form, keyed by device",
        "LOG010: the log has no served_action column.",
        "'long_tail' by device: 2 worse",
    ]:
        assert fact in prose("example")
    assert "EST001 for 'long_tail':" in prose("failing")
    assert "There is no DM or DR for 'flat'" in prose("logged only")
    assert "You accepted LOG002 for every candidate." in prose("some unusable")
    assert "'wild' leads 'bold' by" in prose("oracle")


def test_the_closing_line_explains_a_failure():
    assert "No error concerns 'bold'." in prose("four")
    assert "failed with 0 errors and 1 warning, and --require-better is not met" in prose("costs")


@pytest.mark.parametrize("verbose", [False, True])
def test_long_names_stay_apart_and_huge_figures_whole(verbose):
    names = ["x" * 35 + middle + "x" * 35 for middle in "αβ"]
    log = runs.log().with_columns(reward=runs.log()["reward"] * 9e11 - 1.5e11)
    report = opelint.check(log, runs.policies(names), by="region")
    text = report.to_text(verbose=verbose)
    assert "…" not in text and "β" in text
    assert interval_cell(report.policies[names[0]].value).text in text
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize(
    ("setting", "coloured"),
    [({}, False), ({"FORCE_COLOR": "1"}, True), ({"FORCE_COLOR": "1", "NO_COLOR": "1"}, False)],
)
def test_colour_changes_nothing_else(monkeypatch, setting, coloured):
    for name in ("FORCE_COLOR", "NO_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    for name, value in (setting | {"TERM": "xterm"}).items():
        monkeypatch.setenv(name, value)
    text = runs.report("hostile").to_text(colour=True)
    assert ("\x1b[" in text) == coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", text) == runs.rendered("hostile", "text")
