"""Pieces of messages that several rules share."""

from opelint.facts.candidate import Evaluation
from opelint.facts.rows import FaultyRows
from opelint.lint.rule import Evidence, NotRunError, Severity
from opelint.words import count, figure, listing, percent

NEGLIGIBLE = 0.001
SWEEPING = 0.1


def first_rows(faulty: FaultyRows) -> str:
    """'row 7 (empty)', or 'first in rows 7 and 9'."""
    held = dict(reversed(faulty.examples))
    shown = [f"{row:,} ({held[row]})" if held[row] else f"{row:,}" for row in faulty.rows]
    lead = "first in " if faulty.count > len(shown) else ""
    return f"{lead}{'rows' if len(shown) > 1 else 'row'} {listing(shown)}"


def share_of_log(evidence: Evidence, faulty: FaultyRows) -> str:
    return f"{faulty.count:,} of {count(evidence.log.rows, 'row')}"


def severity_by_share(evidence: Evidence, fault: str, negligible: float) -> Severity:
    """A warning while the rows at fault hold next to none of the rows, weight and reward."""
    return "warning" if evidence.log.fault_shares[fault] < negligible else "error"


def heaviest_row(policy: Evaluation) -> str:
    if not policy.weights.heaviest:
        return "No logged action is one that it would take."
    top = policy.weights.heaviest[0]
    return (
        f"Row {top.row:,} (propensity {figure(top.propensity)}) "
        f"carries {percent(top.share)} of the weight."
    )


def heaviest_rows(policy: Evaluation, min_share: float = 0.01) -> list[int]:
    return [heavy.row for heavy in policy.weights.heaviest if heavy.share >= min_share]


def require_rows(evidence: Evidence) -> None:
    if not evidence.log.used_rows:
        raise NotRunError("no row of the log can be used")


def require_column(evidence: Evidence, role: str) -> None:
    if not evidence.log.has(role):
        empty = role in evidence.log.columns
        raise NotRunError(
            f"the log's {role} is empty" if empty else f"the log has no {role} column"
        )


def require_model(evidence: Evidence, policy: Evaluation) -> None:
    require_rows(evidence)
    if policy.decomposition is None:
        raise NotRunError("the candidate gives probabilities of the logged action only")
