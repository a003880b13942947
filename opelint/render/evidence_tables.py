"""The tables that say how reliable the estimates are. They strike out what is untrusted."""

from collections.abc import Callable, Mapping, Sequence

from opelint.decide.records import Candidate, ReportData
from opelint.estimate.estimators import ESTIMATORS
from opelint.facts.interval import Bin, Interval
from opelint.facts.log import LogFacts
from opelint.facts.oracle import OracleFacts
from opelint.render.standing import named
from opelint.render.tables import Cell, DisplayTable, chance, figures, interval_cell, share_of
from opelint.words import exact, figure, listing, quoted

STRUCK = "Figures of untrusted candidates are for diagnosis only: decide nothing from them."


def overlap(policies: Sequence[Candidate]) -> DisplayTable:
    rows = []
    for policy in policies:
        weights = policy.weights
        sizes = figures(weights.ess, policy.expected_events)
        moments = figures(weights.mean, weights.std, weights.p99, weights.max)
        rows.append([Cell(policy.name), Cell(policy.overlap), *sizes, *moments])
    headers = ["Candidate", "Overlap", "ESS", "Events", "Mean w", "Std w", "p99 w", "Max w"]
    note = (
        "A weight w is how many times likelier the candidate is to take a row's action than the "
        "logger was. ESS is the effective sample size, and events the rewards expected in it."
    )
    return DisplayTable("Overlap with the log", headers, rows, [note], labels=2)


def estimators(report: ReportData, policies: Sequence[Candidate]) -> DisplayTable:
    names = [name for name in ESTIMATORS if any(name in each.estimates for each in policies)]
    rows = [
        [Cell(named(policy)), *(_estimate(policy, policy.estimates.get(name)) for name in names)]
        for policy in policies
    ]
    notes = _struck_note(policies)
    if any(ESTIMATORS[name].leans_on_model for name in names):
        settings = report.settings
        notes.append(f"Switch-DR has tau = {exact(settings.tau)}.")
        notes.append(f"DR-os has lambda = {exact(settings.shrinkage)}. {report.estimates_note}")
    if report.log.goal.denominator:
        notes.append("There is no DM or DR for a ratio.")
    elif report.log.has_amounts:
        notes.append("There is no DM or DR with --bandwidth.")
    elif bare := [policy.name for policy in policies if "dm" not in policy.estimates]:
        notes.append(
            f"There is no DM or DR for {quoted(bare, 3)}: they need the probabilities of all "
            "actions, not only of the logged one."
        )
    headers = ["Candidate", *(ESTIMATORS[name].label for name in names)]
    return DisplayTable("Estimators", headers, rows, notes)


def decomposition(policies: Sequence[Candidate]) -> DisplayTable:
    rows = [
        [
            Cell(named(policy)),
            *figures(parts.direct, parts.correction, struck=policy.verdict == "untrusted"),
            *figures(parts.mean_absolute_correction, parts.effective_rows),
        ]
        for policy in policies
        if (parts := policy.decomposition)
    ]
    headers = [
        "Candidate",
        "Model (DM)",
        "Correction",
        "Mean size of a correction",
        "Rows behind it",
    ]
    return DisplayTable("What DR is made of", headers, rows, _struck_note(policies))


def tau_sweep(report: ReportData, policies: Sequence[Candidate]) -> DisplayTable:
    curves = [(each, {point.tau: point for point in each.tau_sweep}) for each in policies]
    return _sweep(report, "Switch-DR as tau grows", "Tau", curves, lambda each: each.chosen_tau)


def shrinkage_sweep(report: ReportData, policies: Sequence[Candidate]) -> DisplayTable:
    curves = [
        (each, {point.shrinkage: point for point in each.shrinkage_sweep})
        for each in policies
        if len(each.shrinkage_sweep) > 1
    ]
    return _sweep(
        report, "DR-os as lambda grows", "Lambda", curves, lambda each: each.chosen_shrinkage
    )


def settling(report: ReportData) -> str:
    if report.settled_tau is None:
        return "Switch-DR's estimates, widths and ranking do not settle within the sweep."
    tau = exact(report.settled_tau)
    return f"Switch-DR's estimates, widths and ranking settle from tau = {tau}."


def propensities(log: LogFacts) -> DisplayTable:
    return _histograms("Rows by propensity", "Propensity", [("Rows", log.propensities.histogram)])


def weights(policies: Sequence[Candidate]) -> DisplayTable:
    columns = [(policy.name, policy.weights.histogram) for policy in policies]
    return _histograms("Rows by weight", "Weight", columns)


def oracle_scores(report: ReportData, oracle: OracleFacts) -> DisplayTable:
    rows = [
        [
            Cell(ESTIMATORS[name].label),
            *figures(score.mean_absolute_error, score.mean_width),
            Cell(share_of(score.coverage)),
            Cell(chance(score.top1_accuracy)),
            interval_cell(score.spearman),
        ]
        for name, score in oracle.estimators.items()
    ]
    headers = ["Estimator", "Mean error", "Mean width", "Coverage", "Top-1", "Spearman"]
    notes = ["Coverage is the share of candidates whose interval holds the oracle's value."]
    if len(oracle.ranking) > 1:
        notes[0] += " Top-1 is the share of resamples that pick the oracle's best."
    else:
        headers, rows = headers[:-2], [row[:-2] for row in rows]
    if oracle.best_tau is not None:
        notes += [f"This oracle favours tau = {exact(oracle.best_tau)}.", report.estimates_note]
    return DisplayTable("Estimators against the oracle", headers, rows, notes)


def tau_errors(oracle: OracleFacts) -> DisplayTable:
    rows = [figures(point.tau, point.mean_absolute_error) for point in oracle.tau_errors]
    return DisplayTable("Switch-DR's error as tau grows", ["Tau", "Mean error"], rows)


def _estimate(policy: Candidate, interval: Interval | None) -> Cell:
    return (
        Cell("n/a")
        if interval is None
        else interval_cell(interval, struck=policy.verdict == "untrusted")
    )


def _struck_note(policies: Sequence[Candidate]) -> list[str]:
    return [STRUCK] * any(policy.verdict == "untrusted" for policy in policies)


def _sweep(
    report: ReportData,
    title: str,
    parameter: str,
    curves: Sequence[tuple[Candidate, Mapping[float, Interval]]],
    chosen: Callable[[Candidate], float | None],
) -> DisplayTable:
    swept = [policy for policy, curve in curves if curve]
    rows = [
        [Cell(exact(at)), *(_estimate(policy, curve[at]) for policy, curve in curves if curve)]
        for at in sorted({at for _, curve in curves for at in curve})
    ]
    choices = [
        f"{exact(at)} for {named(each)}" for each in swept if (at := chosen(each)) is not None
    ]
    notes = [f"From the log, SLOPE chooses {listing(choices)}."] * bool(choices)
    notes += [*_struck_note(swept), report.estimates_note]
    return DisplayTable(title, [parameter, *map(named, swept)], rows, notes)


def _histograms(
    title: str, measure: str, columns: Sequence[tuple[str, Sequence[Bin]]]
) -> DisplayTable:
    counts = [{(bar.low, bar.high): bar.rows for bar in bars} for _, bars in columns]
    rows = [
        [
            Cell(f"{figure(low)} to under {figure(high)}" if high else "0"),
            *(Cell(f"{column.get((low, high), 0):,}") for column in counts),
        ]
        for low, high in sorted({ends for column in counts for ends in column})
    ]
    return DisplayTable(title, [measure, *(name for name, _ in columns)], rows)
