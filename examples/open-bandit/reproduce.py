"""Reproduce Mu, Ye and Patel's study of the Open Bandit Dataset, through opelint's public API.

    python examples/open-bandit/reproduce.py DATA [--reports FOLDER]

DATA is the folder that `fetch.py` writes (Saito, Aihara, Matsutani and Narita; Apache-2.0).
`make paper` runs both. Each of our figures is printed above the paper's, to the same digits.
"""

import argparse
import json
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from rich.console import Console
from rich.table import Table

import opelint

PAPER = json.loads(Path(__file__).with_name("paper.json").read_text())
CAMPAIGNS = ("men", "women")
LOGGERS = ("random", "bts")
# The paper's solver stops short of the optimum, and its DM and DR figures rest on that.
PAPER_SOLVER = {"C": 0.5, "solver": "saga", "max_iter": 8000}


@dataclass
class Campaign:
    tests: dict[str, pl.DataFrame]
    policies: list[pl.DataFrame]
    model: object

    def check(self, logger):
        return opelint.check(
            self.tests[logger], self.policies, reward_model=self.model, oracle=self.tests["random"]
        )


def prepare(data, campaign, model_params=PAPER_SOLVER):
    """Split both logs by time, and derive the six policies and the model from the first parts."""
    parts = {
        logger: opelint.split(data / logger / campaign / f"{campaign}.csv") for logger in LOGGERS
    }
    policies = [
        opelint.derive(
            parts["random"].train, policy=["uniform", "greedy", "epsilon-greedy", "softmax"]
        ),
        opelint.derive(parts["bts"].train, policy="marginal"),
    ]
    model = opelint.fit_model(
        parts["random"].train.collect(),
        reward_model="logistic",
        features=["user_feature_*", "user-item_affinity_*"],
        action_features=data / "random" / campaign / "item_context.csv",
        model_params=model_params,
    )
    return Campaign(
        {logger: part.test.collect() for logger, part in parts.items()}, policies, model
    )


def our_tables(reports):
    """The paper's tables, in the shape of `paper.json`: table, row, column."""
    tables = {name: {} for name in PAPER}
    for log, report in reports.items():
        propensities = report.log.propensities
        tables["1: test logs"][log] = {
            "rows": report.log.rows,
            "actions": report.log.actions,
            "click rate": report.log.mean_reward,
            "min p": propensities.min,
            "mean p": propensities.mean,
            "max p": propensities.max,
        }
        for name, policy in report.policies.items():
            add_policy(tables, log, name, policy)
        for name, score in report.oracle.estimators.items():
            tables["8: estimators"][f"{log} {name}"] = {
                "error": score.mean_absolute_error,
                "width": score.mean_width,
                "coverage": score.coverage,
            }
            tables["9: rankings"][f"{log} {name}"] = {
                "top-1": score.top1_accuracy,
                "spearman": score.spearman.estimate,
            }
        errors = {point.tau: point.mean_absolute_error for point in report.oracle.tau_errors}
        best = report.oracle.best_tau
        tables["IV-H: best tau"][log] = {"tau": best, "error": errors[best]}
    return tables


def add_policy(tables, log, name, policy):
    row, weights, parts = f"{log} {name}", policy.weights, policy.decomposition
    tables["3: oracle"][f"{log.split('-')[0]} {name}"] = {"value": policy.oracle.estimate}
    for estimator, found in policy.estimates.items():
        tables["4-7: estimates"][f"{row} {estimator}"] = vars(found)
    tables["10: weights"][row] = vars(weights)
    tables["11: DR's parts"][row] = {
        "direct": parts.direct,
        "correction": parts.correction,
        "abs": parts.mean_absolute_correction,
    }


def to_digits_of(text, value):
    """Our value, rounded as the paper rounded its own."""
    return f"{value:.6g}" if "e" in text else f"{value:.{len(text.partition('.')[2])}f}"


def print_tables(ours):
    console = Console(width=80, markup=False, highlight=False)
    for name, rows in PAPER.items():
        table = Table("", "", box=None, pad_edge=False)
        for column in next(iter(rows.values())):
            table.add_column(column, justify="right")
        for row, cells in rows.items():
            found = (to_digits_of(text, ours[name][row][key]) for key, text in cells.items())
            table.add_row(row, "ours", *found)
            table.add_row("", "paper", *cells.values(), style="dim")
        console.print(f"\n{'Table' if name[0].isdigit() else 'Section'} {name}", style="bold")
        console.print(table)
    console.print(
        "\nThe bootstrap draws differ from the paper's, and so do low, high, width and"
        "\nTable 9. DM and DR rest on a solver that stops early, which moves a last digit."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="the folder that holds random/ and bts/")
    parser.add_argument("--reports", type=Path, help="a folder for the four HTML reports")
    arguments = parser.parse_args()
    campaigns = {name: prepare(arguments.data, name) for name in CAMPAIGNS}
    start = time.perf_counter()
    reports = {
        f"{name}-{logger}": campaign.check(logger)
        for name, campaign in campaigns.items()
        for logger in LOGGERS
    }
    seconds = time.perf_counter() - start
    print_tables(our_tables(reports))
    print("\nVerdicts")
    for log, report in reports.items():
        line = f"{log}: {report.decision.headline}"
        print(textwrap.fill(line, 80, initial_indent="  ", subsequent_indent="    "))
    print(f"\nThe four checks took {seconds:.2f} s (42.7 s in the paper, on its machine).")
    if arguments.reports:
        print("\nReviews")
        arguments.reports.mkdir(parents=True, exist_ok=True)
        for log, report in reports.items():
            path = arguments.reports / f"{log}.html"
            report.save(path)
            print(f"  {path}")


if __name__ == "__main__":
    try:
        main()
    except opelint.OpelintError as error:
        raise SystemExit(f"error: {error}") from None
