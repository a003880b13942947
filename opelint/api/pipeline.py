"""From users' inputs to a Report: the path that `check` and `plan` share."""

from dataclasses import dataclass

import numpy as np

from opelint.api.oracle import consult_oracle
from opelint.api.study import Study
from opelint.decide.build import build_report
from opelint.decide.records import Candidate
from opelint.decide.report import Report
from opelint.engine.start import start_engine
from opelint.engine.threads import one_native_thread
from opelint.facts.plans import ABTest
from opelint.inputs.sources import Source
from opelint.inputs.watching import unchanged
from opelint.lint.rule import Evidence
from opelint.lint.selection import Selection
from opelint.measure.candidates import measure_candidates
from opelint.measure.log import measure_log, measure_model
from opelint.options.check import CheckOptions
from opelint.planning.advice import advice_for, recommended_test
from opelint.planning.planner import Planner


@dataclass(frozen=True)
class Examined:
    report: Report
    planners: dict[str, Planner]


def examine(logs: Source, policies: Source, options: CheckOptions) -> Examined:
    selection = Selection(options)
    with unchanged(logs, policies) as watch:
        study = Study.open(logs, policies, options)
        watch(study.paths)
        return _examine(study, selection, options)


def _examine(study: Study, selection: Selection, options: CheckOptions) -> Examined:
    # An empty sum divided by another is NaN, which is how statistics say "undefined".
    with start_engine(study.options) as engine, one_native_thread(), np.errstate(all="ignore"):
        all_passes, model = study.run(engine)
        passes, log = all_passes[0], measure_log(all_passes[0])
        measured = measure_candidates(all_passes, options)
        evaluations = {name: found.evaluation for name, found in measured.items()}
        planners = {
            name: Planner(found.passes, log, found.evaluation) for name, found in measured.items()
        }
        evidence = Evidence(
            log=log,
            policies=evaluations,
            model=measure_model(passes, model, log),
            oracle=consult_oracle(engine, study, passes.candidates, measured),
            baseline=study.options.baseline,
            plans={name: _advice(planner) for name, planner in planners.items()},
            chose_weighting=passes.setup.is_automatic,
        )
        draws = {name: found.draws["snips"] for name, found in measured.items()}

        def size_test(winner: Candidate) -> ABTest | None:
            return recommended_test(planners[winner.name])

        return Examined(build_report(evidence, draws, selection, options, size_test), planners)


def _advice(planner: Planner) -> str:
    if planner.log.lacks_propensities:
        return "Give it propensities; 'opelint rule LOG015' lists the ways."
    if planner.policy.logger_since:
        return "The logger changed. Run 'opelint plan' to see how much data the new one needs."
    return advice_for(planner)
