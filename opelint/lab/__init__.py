"""The bandit lab: learning policies for the linter to judge, and worlds with a known truth."""

from opelint.lab.benchmarking import Benchmark, benchmark
from opelint.lab.experiments import experiment
from opelint.lab.outcomes import Experiment
from opelint.lab.replaying import Replay, replay
from opelint.lab.simulation import Simulation, simulate

__all__ = [
    "Benchmark",
    "Experiment",
    "Replay",
    "Simulation",
    "benchmark",
    "experiment",
    "replay",
    "simulate",
]
