"""The estimators. Each is a function of sums, so one definition serves the log and its resamples.

`w` is the importance weight, `r` the reward, `d` the model's value of the candidate in a row's
context, and `c = w·(r − q)` the correction of the model's prediction `q` for the logged action.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opelint.arrays import Floats


@dataclass(frozen=True)
class EstimatorSums:
    """Sums over the log, then over each resample of it."""

    n: Floats
    w: Floats
    wr: Floats
    d: Floats
    c: Floats
    switched: Floats
    shrunk: Floats
    mrdr: Floats | None


@dataclass(frozen=True)
class Estimator:
    name: str
    label: str
    formula: Callable[[EstimatorSums], Floats | None]
    uses_model: bool
    leans_on_model: bool
    """Whether the model's error biases it, which its interval leaves out."""


ESTIMATORS: dict[str, Estimator] = {}


def _estimator(
    label: str, uses_model: bool = True, leans_on_model: bool = False
) -> Callable[[Callable[[EstimatorSums], Floats | None]], None]:
    def register(formula: Callable[[EstimatorSums], Floats | None]) -> None:
        name = formula.__name__
        ESTIMATORS[name] = Estimator(name, label, formula, uses_model, leans_on_model)

    return register


@_estimator("IPS", uses_model=False)
def ips(sums: EstimatorSums) -> Floats:
    """mean(w·r)"""
    return sums.wr / sums.n


@_estimator("SNIPS", uses_model=False)
def snips(sums: EstimatorSums) -> Floats:
    """Σw·r / Σw"""
    return sums.wr / sums.w


@_estimator("DM", leans_on_model=True)
def dm(sums: EstimatorSums) -> Floats:
    """mean(d)"""
    return sums.d / sums.n


@_estimator("DR")
def dr(sums: EstimatorSums) -> Floats:
    """mean(d + c)"""
    return (sums.d + sums.c) / sums.n


@_estimator("SNDR")
def sndr(sums: EstimatorSums) -> Floats:
    """mean(d) + Σc / Σw"""
    return sums.d / sums.n + sums.c / sums.w


@_estimator("Switch-DR", leans_on_model=True)
def switch_dr(sums: EstimatorSums) -> Floats:
    """mean(d + c·[w ≤ τ])"""
    return (sums.d + sums.switched) / sums.n


@_estimator("DR-os", leans_on_model=True)
def dr_os(sums: EstimatorSums) -> Floats:
    """mean(d + c·λ / (w² + λ))"""
    return (sums.d + sums.shrunk) / sums.n


@_estimator("MRDR")
def mrdr(sums: EstimatorSums) -> Floats | None:
    """DR on a model fitted with the weights π(1 − p) / p²."""
    return None if sums.mrdr is None else sums.mrdr / sums.n
