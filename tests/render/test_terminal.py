import re

import pytest
from rich.cells import cell_len

import opelint
from opelint.render.tables import interval_cell
from tests.render import runs


def prose(run):
    return " ".join(runs.rendered(run, "text").split())


@pytest.mark.parametrize("run", runs.RUNS)
def test_it_opens_and_ends_with_the_decision_in_80_columns(run):
    lines = runs.rendered(run, "text").splitlines()
    assert lines[0] == lines[-1] == runs.report(run).decision.headline
    assert max(map(cell_len, lines)) <= 80


def test_the_first_screen_tells_the_four_verdicts_apart_without_colour():
    screen = "\n".join(runs.rendered("four", "text").splitlines()[:24])
    for row in [
        r"bold +▲ better +\+\d+%",
        r"same +\? inconclusive",
        r"timid +▼ worse +-\d+%",
        r"wild +! untrusted +withheld \(OVL001\)\n",
    ]:
        assert re.search(row, screen)


def test_an_untrusted_estimate_is_only_shown_in_brackets():
    estimate = interval_cell(runs.report("four").policies["wild"].estimates["snips"]).text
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


def test_long_names_and_huge_figures_are_kept_whole():
    names = ["x" * 70 + "a", "x" * 70 + "b"]
    log = runs.log().with_columns(reward=runs.log()["reward"] * 9e11 - 1.5e11)
    lines = opelint.check(log, runs.policies(names), by="region").to_text().splitlines()
    assert all(f"  {name}" in lines for name in names)
    assert max(map(len, lines)) <= 80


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
