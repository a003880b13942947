"""How a candidate that chooses amounts was blurred, and what other bandwidths would say."""

from dataclasses import dataclass

from opelint.facts.interval import Interval, Verdict


@dataclass(frozen=True)
class BandwidthPoint:
    bandwidth: float
    lift: Interval
    verdict: Verdict
    """From its lift and its overlap, before any finding is held against it."""


@dataclass(frozen=True)
class Blur:
    bandwidth: float
    holds_from: float
    holds_to: float
    """The unbroken stretch of the sweep that has the same verdict."""
    outside: float
    """The share of its blurred choices that lies beyond the logged range."""
    lowest_logged: float
    highest_logged: float
    sweep: list[BandwidthPoint]
