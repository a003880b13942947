"""`opelint derive`"""

from typing import Any

import opelint
from opelint.cli.command import Logs, command, emit
from opelint.options.prepare import DeriveOptions
from opelint.words import listing


@command(DeriveOptions)
def derive(logs: Logs, *, options: dict[str, Any]) -> None:
    """Make standard candidates from a training log.

    Uniform, the log's marginal, and greedy, epsilon-greedy and softmax on its mean rewards, per
    position. The file records what it was fitted on, so that 'check' notices the same rows.
    """
    if "output" not in options:
        raise opelint.OpelintError("name the policy file to write, as in -o policies.parquet.")
    names = opelint.derive(logs, **options)["policy"].unique(maintain_order=True)
    emit(f"{options['output']}: {listing(names, most=20)}")
