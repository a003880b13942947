"""`opelint.check`"""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from opelint.api.oracle import consult_oracle
from opelint.api.study import Study
from opelint.decide.build import build_report
from opelint.decide.report import Report
from opelint.diagnose.model_quality import grade_model
from opelint.engine.local import start_engine
from opelint.engine.threads import one_native_thread
from opelint.errors import OpelintError, suggest
from opelint.inputs.implied import UNIFORM
from opelint.inputs.log import open_log
from opelint.inputs.sources import Source
from opelint.lint.rule import Evidence
from opelint.lint.selection import Selection
from opelint.measure.describe import describe_log
from opelint.measure.evaluate import evaluate
from opelint.measure.passes import Passes
from opelint.options.check import CheckOptions
from opelint.options.config import parse_options
from opelint.output import check_outputs
from opelint.planning.advice import outlook
from opelint.planning.planner import Planner
from opelint.render.formats import format_of


def check(logs: Source, policies: Source = None, **options: Any) -> Report:
    """Lint a log, estimate each candidate policy, and say whether the answer can be trusted.

    `logs` and `policies` are paths, or polars, pandas or Arrow tables; either may be a list.
    Without policies, the log alone is linted. The options are those of `opelint check --help`,
    with underscores: `check("logs.parquet", "policies.parquet", by="country")`.

    Faults in the data become `Report.findings`. `OpelintError` means that no check was possible.
    """
    parsed = parse_options(CheckOptions, options)
    for name in parsed.report:
        format_of(Path(name))
    report, _ = examine(logs, policies, parsed)
    for name in parsed.report:
        report.save(name)
    return report


def examine(logs: Source, policies: Source, options: CheckOptions) -> tuple[Report, Passes]:
    selection = Selection(options)
    study = Study.open(logs, policies, options)
    oracle_log = (
        None if options.oracle is None else open_log(options.oracle, options, "the random log")
    )
    if not (study.candidates or options.uniform) and (options.require_better or oracle_log):
        flag = "--require-better" if options.require_better else "--oracle"
        raise OpelintError(f"{flag} needs candidates. Give a policy file, or --uniform.")
    names = [name for table in study.candidates for name in table.layout.names]
    for name in set(options.per_policy_ignores) - {*names, UNIFORM} if not options.policy else ():
        # One config file may serve several policy files, so this is no error.
        warnings.warn(
            f"no candidate '{name}' to ignore rules for.{suggest(name, names)}", stacklevel=3
        )
    outputs = [Path(name) for name in options.report]
    check_outputs(outputs, [*study.paths, *(oracle_log.table.paths if oracle_log else ())])
    # An empty sum divided by another is NaN, which is how statistics say "undefined".
    with start_engine(study.options) as engine, one_native_thread(), np.errstate(all="ignore"):
        passes, model = study.run(engine)
        log, oracle = describe_log(passes), None
        measured = evaluate(passes, options)
        if oracle_log:
            oracle, measured = consult_oracle(
                engine, study, passes.candidates, oracle_log, measured
            )
        model = grade_model(passes, model, log.rewards.binary)
        planners = [
            Planner(passes, log, found.evaluation, len(measured)) for found in measured.values()
        ]
        evaluations = {p.policy.name: replace(p.policy, outlook=outlook(p)) for p in planners}
        draws = {name: found.draws["snips"] for name, found in measured.items()}
        report = build_report(Evidence(log, evaluations, model, oracle), draws, selection, options)
    return report, passes
