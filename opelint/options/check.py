"""The options of `check`, in groups that other commands share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from opelint.options.declare import option
from opelint.options.log import LogOptions
from opelint.options.slates import SlateModel
from opelint.options.time import TIME, TimeOptions

# Judgements: far beyond ordinary use, so that a slip is refused before it fills the memory.
MAX_CANDIDATES = 200
MIN_RESAMPLES = 10
MAX_RESAMPLES = 20_000
MAX_SEGMENTS = 1_000
MAX_SWEEP = 32
MAX_METRICS = 32

QUESTION = "Question"
CANDIDATES = "Candidates"
SLATES = "Slates"
MODEL = "Reward model"
ESTIMATES = "Estimates"
RULES = "Rules"
OUTPUT = "Output"
RUNNING = "Running"


@dataclass(frozen=True, kw_only=True)
class RunOptions(LogOptions):
    """Where the passes over a log run."""

    seed: int = option(0, "Seed of everything random.", panel=RUNNING, low=0, high=2**32 - 1)
    threads: int | None = option(
        None,
        "Threads per process; by default one per core, up to 8.",
        panel=RUNNING,
        low=1,
        high=256,
    )
    batch_rows: int = option(200_000, "Rows read at a time.", panel=RUNNING, low=1, high=2**24)
    scheduler: str | None = option(
        None, "A Dask scheduler to run on; 'local' starts one.", panel=RUNNING, metavar="ADDRESS"
    )


@dataclass(frozen=True, kw_only=True)
class ModelOptions(RunOptions):
    """The reward model behind DM and the doubly robust estimators."""

    reward_model: Any = option(
        None,
        "mean, logistic or boosted. Default: logistic with --features, else mean.",
        panel=MODEL,
        metavar="NAME",
    )
    features: Sequence[str] = option(
        (),
        "Columns known before the decision, which narrow the lift; patterns allowed.",
        panel=MODEL,
        metavar="COLUMN",
    )
    action_features: Any = option(
        None, "A table with a row of features per action.", panel=MODEL, metavar="FILE"
    )
    model_params: Mapping[str, Any] = option(
        {}, "A parameter of the scikit-learn model.", panel=MODEL, metavar="NAME=VALUE"
    )
    train_rows: int = option(
        50_000,
        "About the most rows that a model is fitted on.",
        panel=MODEL,
        low=100,
        high=10_000_000,
    )


@dataclass(frozen=True, kw_only=True)
class QuestionOptions(RunOptions):
    """What a candidate must beat, and what it must not harm. `reward` names the goal."""

    metric: Sequence[str] = option((), "Also report this.", panel=QUESTION, metavar="METRIC")
    guardrail: Sequence[str] = option(
        (),
        "This must not get worse by more than the margin, as in revenue:2%.",
        panel=QUESTION,
        metavar="METRIC[:MARGIN]",
    )
    baseline: str | None = option(
        None, "The policy to beat; by default the logger.", panel=QUESTION, metavar="NAME"
    )
    sequential: bool = option(
        False, "Intervals that hold however often a growing log is checked.", panel=TIME
    )
    pool_periods: bool = option(
        False, "Judge the whole log's average, even if it changed over time.", panel=TIME
    )


@dataclass(frozen=True, kw_only=True)
class CandidateOptions(TimeOptions, QuestionOptions):
    """Which candidates are judged."""

    policy: Sequence[str] = option(
        (), "Check only this policy from the files.", panel=CANDIDATES, metavar="NAME"
    )
    policy_column: Sequence[str] = option(
        (),
        "A log column with a candidate's probability of the logged action.",
        panel=CANDIDATES,
        metavar="COLUMN",
    )
    uniform: bool = option(False, "Add the uniform policy.", panel=CANDIDATES)
    choose: Sequence[str] = option(
        (),
        "How scores become choices: greedy (the default), epsilon:0.1 or softmax:0.5.",
        panel=CANDIDATES,
        metavar="[NAME=]RULE",
    )
    logger: str | None = option(
        None,
        "The policy of the files that wrote the log, or uniform.",
        panel=CANDIDATES,
        metavar="NAME",
    )
    slates: SlateModel = option(
        "auto", "How the slots of one event affect each other.", panel=SLATES
    )
    position_bias: Any = option(
        None, "The chance that each position is seen.", panel=SLATES, metavar="1,0.6,0.3"
    )
    action_group: str | None = option(
        None,
        "Weigh by this column of --action-features instead of by action.",
        panel=CANDIDATES,
        metavar="COLUMN",
    )
    bandwidth: float | None = option(
        None,
        "For actions such as prices, with densities: blur each choice by up to this much.",
        panel=CANDIDATES,
        low=1e-9,
        high=1e15,
    )
    key: Sequence[str] = option(
        (), "Join on these columns, not on all shared ones.", panel=CANDIDATES, metavar="COLUMN"
    )


@dataclass(frozen=True, kw_only=True)
class RuleOptions(RunOptions):
    """The choices that can change a verdict."""

    ignore: Sequence[str] = option(
        (), "Accept what these rules find; the verdict says so.", panel=RULES, metavar="RULE"
    )
    per_policy_ignores: Mapping[str, Any] = option(
        {}, "Accept findings for one policy.", panel=RULES, metavar="POLICY=RULES"
    )
    severities: Mapping[str, Any] = option(
        {}, "Make a rule a warning or an error.", panel=RULES, metavar="RULE=LEVEL"
    )
    thresholds: Mapping[str, Any] = option(
        {}, "Change a rule's threshold.", panel=RULES, metavar="RULE.NAME=NUMBER"
    )


@dataclass(frozen=True, kw_only=True)
class CheckOptions(RuleOptions, ModelOptions, CandidateOptions):
    train: Any = option(
        None, "Fit the model on this log instead of cross-fitting.", panel=MODEL, metavar="LOG"
    )
    predictions: Any = option(
        None, "Your own reward predictions, per action.", panel=MODEL, metavar="FILE"
    )
    estimate_propensities: bool = option(
        False, "Fit the logger from --features, for a log without propensities.", panel=MODEL
    )
    mrdr: bool = option(False, "Add MRDR, which fits a model per candidate.", panel=MODEL)

    by: str | None = option(
        None, "Also judge each segment of this column.", panel=ESTIMATES, metavar="COLUMN"
    )
    oracle: Any = option(
        None, "A uniformly random log to validate against.", panel=ESTIMATES, metavar="LOG"
    )
    resamples: int = option(
        1_000, "Bootstrap resamples.", panel=ESTIMATES, low=MIN_RESAMPLES, high=MAX_RESAMPLES
    )
    tau: float = option(10.0, "Switch-DR's threshold.", panel=ESTIMATES, low=0)
    tau_sweep: Sequence[float] = option(
        (0.0, 1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0, 200.0),
        "Thresholds at which Switch-DR is stress-tested.",
        panel=ESTIMATES,
        low=0,
    )
    shrinkage: float = option(100.0, "DR-os's lambda.", panel=ESTIMATES, low=1e-9)
    shrinkage_sweep: Sequence[float] = option(
        (), "Further lambdas for DR-os.", panel=ESTIMATES, low=1e-9
    )

    select: Sequence[str] = option(
        (), "Show only these rules, by code, prefix or name.", panel=RULES, metavar="RULE"
    )
    extend_select: Sequence[str] = option((), "Show these rules too.", panel=RULES, metavar="RULE")
    fail_on: Literal["error", "warning", "never"] = option(
        "error", "The lowest severity that exits with 1.", panel=RULES
    )
    require_better: bool = option(
        False, "Exit with 1 unless a candidate is proven better.", panel=RULES
    )

    output_format: Literal["text", "json", "markdown", "html", "junit", "github"] = option(
        "text", "What goes to standard output.", panel=OUTPUT
    )
    verbose: bool = option(False, "Show the full tables in the terminal.", panel=OUTPUT)
    title: str | None = option(None, "The review's title.", panel=OUTPUT, metavar="TEXT")
    report: Sequence[str | Path] = option(
        (), "Also write a .html, .md, .json or .xml file.", panel=OUTPUT, metavar="FILE"
    )
