"""Mu, Ye and Patel's tables, and the reference values of the Open Bandit Dataset."""

import json
import runpy
from itertools import pairwise

import pytest
from rich.text import Text

import opelint
from tests.conftest import ROOT
from tests.logs import finding

SCRIPT = runpy.run_path(str(ROOT / "examples" / "open-bandit" / "reproduce.py"))
PAPER = SCRIPT["PAPER"]
# The paper's solver stops early, at a point that depends on its random order.
MODEL_ERROR = 5e-6

pytestmark = pytest.mark.xdist_group("paper")


@pytest.fixture(scope="module")
def campaigns(data):
    return {name: SCRIPT["prepare"](data / "obd", name) for name in ("men", "women")}


@pytest.fixture(scope="module")
def reports(campaigns):
    return {
        f"{name}-{logger}": campaign.check(logger)
        for name, campaign in campaigns.items()
        for logger in ("random", "bts")
    }


@pytest.fixture(scope="module")
def ours(reports):
    return SCRIPT["our_tables"](reports)


def printed(text, slack=0.0):
    """Equal to the printed digits, give or take one in the last place."""
    decimals = 6 if "e" in text else len(text.partition(".")[2])
    return pytest.approx(float(text), abs=max(slack, 1.5 * 10**-decimals if decimals else 0))


@pytest.mark.parametrize("table", ["1: test logs", "3: oracle", "10: weights", "11: DR's parts"])
def test_tables_to_the_printed_digits(ours, table):
    slack = MODEL_ERROR if table.startswith("11") else 0
    for row, cells in PAPER[table].items():
        for column, text in cells.items():
            assert ours[table][row][column] == printed(text, slack), (row, column)


def test_estimates_to_the_printed_digits(ours):
    rows = PAPER["4-7: estimates"]
    assert len(rows) == 4 * 6 * 4
    for row, cells in rows.items():
        slack = MODEL_ERROR if row.endswith("dr") else 0
        assert ours["4-7: estimates"][row]["estimate"] == printed(cells["estimate"], slack), row


def test_bootstrap_ends_within_monte_carlo_error(campaigns):
    """Each printed end lies among ours over 20 seeds, with room for a 21st."""
    for name, campaign in campaigns.items():
        for logger, log in campaign.tests.items():
            options = {"reward_model": campaign.model}
            runs = [
                opelint.check(log, campaign.policies, seed=seed, **options) for seed in range(20)
            ]
            for row, cells in PAPER["4-7: estimates"].items():
                where, policy, estimator = row.split()
                for end in ("low", "high") if where == f"{name}-{logger}" else ():
                    ends = [getattr(run.policies[policy].estimates[estimator], end) for run in runs]
                    room = (max(ends) - min(ends)) / 2 + MODEL_ERROR
                    assert min(ends) - room <= float(cells[end]) <= max(ends) + room, (row, end)


def test_estimators_against_the_oracle(ours):
    for row, cells in PAPER["8: estimators"].items():
        found = ours["8: estimators"][row]
        assert found["error"] == printed(cells["error"], MODEL_ERROR), row
        assert found["coverage"] == printed(cells["coverage"]), row
        # Greedy has one click on men-random, and the top of its interval is three or four of it.
        error = 0.25 if row.startswith("men-random") else 0.1
        assert found["width"] == pytest.approx(float(cells["width"]), rel=error), row


def test_rankings_within_monte_carlo_error(ours):
    """Three standard errors of the difference between two runs of 1,000 resamples."""
    for row, cells in PAPER["9: rankings"].items():
        found, share = ours["9: rankings"][row], float(cells["top-1"])
        assert found["top-1"] == pytest.approx(
            share, abs=3 * (2 * share * (1 - share) / 1_000) ** 0.5
        ), row
        assert found["spearman"] == pytest.approx(float(cells["spearman"]), abs=0.09), row


def test_tau_minima(ours):
    for row, cells in PAPER["IV-H: best tau"].items():
        found = ours["IV-H: best tau"][row]
        assert (found["tau"], found["error"]) == (
            float(cells["tau"]),
            printed(cells["error"], MODEL_ERROR),
        )


def test_every_figure_is_printed_above_the_papers_in_80_columns(ours, capsys):
    SCRIPT["print_tables"](ours)
    lines = Text.from_ansi(capsys.readouterr().out).plain.splitlines()
    assert max(map(len, lines)) <= 80
    pairs = [pair for pair in pairwise(lines) if " ours " in pair[0]]
    rows = [(table, row, cells) for table in PAPER for row, cells in PAPER[table].items()]
    for (upper, lower), (table, row, cells) in zip(pairs, rows, strict=True):
        label, _, figures = upper.partition(" ours ")
        assert (label.strip(), lower.split()) == (row, ["paper", *cells.values()])
        assert [ours[table][row][key] for key in cells] == list(map(printed, figures.split()))


def test_the_worked_report_on_men(reports, campaigns):
    report = reports["men-bts"]
    greedy = report.policies["greedy"]
    (part,) = greedy.oracle_contributions
    choices = campaigns["men"].policies[0].filter(policy="greedy").select("position", "action")
    assert choices.rows() == [(1, 11), (2, 33), (3, 19)]
    assert report.oracle.ranking[:2] == ["greedy", "epsilon_greedy_0.1"]
    assert report.oracle.margin.estimate == printed("0.000379")
    assert (part.action, part.position) == ("33", "2")
    assert (part.position_share, part.mean_reward) == (printed("0.3513"), printed("0.027778"))
    assert part.contribution == printed("0.009759")
    assert greedy.estimates["ips"].width == 0
    assert any(found.code == "EST004" and found.policy == "greedy" for found in report.findings)
    assert reports["men-random"].model.auc == printed("0.503")


def test_the_worked_report_on_women(reports):
    report = reports["women-bts"]
    assert report.oracle.ranking[:2] == ["marginal", "uniform"]
    assert report.oracle.margin.estimate == printed("0.001044")
    top = report.policies["marginal"].oracle_contributions[:4]
    # The paper's list passes over the third largest part.
    assert top.pop(2).action == "36"
    assert [(p.action, p.position, p.probability, p.mean_reward, p.contribution) for p in top] == [
        ("2", "3", printed("0.0813"), printed("0.0476"), printed("0.001284")),
        ("24", "1", printed("0.0800"), printed("0.0417"), printed("0.001098")),
        ("16", "2", printed("0.0351"), printed("0.0714"), printed("0.000850")),
    ]
    assert reports["women-random"].model.auc == printed("0.495")
    assert "AUC" in finding(reports["women-random"], "EST003").message


def test_overlap_grades(reports):
    for log, report in reports.items():
        for name, policy in report.policies.items():
            weak = log.endswith("bts") or "greedy" in name
            assert policy.overlap == ("weak" if weak else "moderate"), (log, name)
            assert (policy.verdict == "untrusted") == weak
        assert [f for f in report.findings if f.severity == "error" and f.code[:3] != "OVL"] == []


def test_women_bts_fails_on_the_command_line_and_names_its_row(cli, data, tmp_path):
    for logger in ("random", "bts"):
        log = data / "obd" / logger / "women" / "women.csv"
        assert (
            cli(
                "split", log, "--train", f"{logger}-train.csv", "--test", f"{logger}.csv"
            ).returncode
            == 0
        )
    assert cli("derive", "random-train.csv", "-o", "policies.csv").returncode == 0
    run = cli("check", "bts.csv", "policies.csv", "--output-format", "json")
    report = json.loads(run.stdout)
    assert run.returncode == 1
    assert {policy["verdict"] for policy in report["policies"].values()} == {"untrusted"}
    uniform = {found["code"]: found for found in report["findings"] if found["policy"] == "uniform"}
    assert uniform["OVL001"]["rows"][0] == 1_410
    assert "Row 1,410" in uniform["OVL001"]["message"]
    assert {"EST001", "EST002"} < set(uniform)
    assert cli("check", "random.csv", "policies.csv", "--policy", "uniform").returncode == 0


@pytest.mark.parametrize(("campaign", "direct"), [("men", "0.003817"), ("women", "0.004053")])
def test_the_default_solver_converges(data, campaign, direct):
    report = SCRIPT["prepare"](data / "obd", campaign, model_params={}).check("bts")
    assert report.policies["uniform"].estimates["dm"].estimate == printed(direct, MODEL_ERROR)


@pytest.mark.parametrize(
    ("campaign", "expected"),
    [
        ("men", ["0.0069", "0.003008626", "0.003189423", "0.943314", "655.7"]),
        ("women", ["0.0046", "0.007437578", "0.002373046", "3.13419", "2.1"]),
    ],
)
def test_whole_logs_are_read_as_they_are(data, campaign, expected):
    report = opelint.check(data / "obd" / "bts" / campaign / f"{campaign}.csv", uniform=True)
    found = report.policies["uniform"]
    ips, snips = (found.estimates[name].estimate for name in ("ips", "snips"))
    assert [report.log.mean_reward, ips, snips, found.weights.mean, found.weights.ess] == list(
        map(printed, expected)
    )


@pytest.mark.parametrize("logger", ["random", "bts"])
@pytest.mark.parametrize("campaign", ["men", "women"])
def test_real_logs_raise_no_false_alarm(data, logger, campaign):
    report = opelint.check(data / "obd" / logger / campaign / f"{campaign}.csv", uniform=True)
    codes = {f.code for f in report.findings if f.severity == "error" or f.code[:3] == "TIM"}
    # A Thompson sampler does change.
    assert {code for code in codes if code[:3] != "OVL"} <= (
        {"TIM001"} if logger == "bts" else set()
    )


def test_a_log_that_is_not_random_is_refused_as_an_oracle(campaigns):
    campaign = campaigns["men"]
    with pytest.raises(opelint.OpelintError, match="not uniformly randomised"):
        opelint.check(campaign.tests["random"], campaign.policies, oracle=campaign.tests["bts"])
    disguised = campaign.tests["bts"].with_columns(propensity_score=1 / 34)
    with pytest.raises(opelint.OpelintError, match="LOG004"):
        opelint.check(campaign.tests["random"], campaign.policies, oracle=disguised)
