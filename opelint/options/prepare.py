"""The options of `split` and `derive`, which prepare the inputs of a check."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from opelint.options.check import RunOptions
from opelint.options.declare import option
from opelint.options.log import LogOptions

Kind = Literal["uniform", "marginal", "greedy", "epsilon-greedy", "softmax"]


@dataclass(frozen=True, kw_only=True)
class SplitOptions(LogOptions):
    train: str | Path | None = option(None, "Where the earlier rows go.", metavar="FILE")
    test: str | Path | None = option(None, "Where the later rows go.", metavar="FILE")
    fraction: float = option(0.7, "The share of rows to train on.", low=0.001, high=0.999)


@dataclass(frozen=True, kw_only=True)
class DeriveOptions(RunOptions):
    output: str | Path | None = option(
        None, "The policy file to write.", metavar="FILE", short="-o"
    )
    policy: Sequence[Kind] = option(
        ("uniform", "marginal", "greedy", "epsilon-greedy", "softmax"),
        "A kind of policy to derive.",
        metavar="KIND",
    )
    epsilon: Sequence[float] = option((0.1,), "Epsilon-greedy's uniform share.", low=0, high=1)
    temperature: Sequence[float] = option(
        (0.05, 0.2), "Softmax's temperature, in units of reward.", low=1e-12
    )
    smoothing: float = option(1e-6, "Added to each action's count in the marginal.", low=0)
    by: str | None = option(None, "Derive them per segment of this column.", metavar="COLUMN")
