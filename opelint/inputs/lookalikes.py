"""Columns that may be a log's propensities under another name."""

from opelint.inputs.columns import numeric_columns
from opelint.inputs.log import Log
from opelint.inputs.table import SAMPLE_ROWS

_HINTS = ("prop", "prob", "pscore")


def like_propensities(log: Log) -> list[str]:
    """Those with values in (0, 1], not all 1. The likeliest names come first."""
    table = log.table
    taken = {*log.roles.values(), *(metric.column for metric in log.metrics), *table.made_up}
    free = [
        name for name, dtype in table.schema.items() if name not in taken and not dtype.is_nested()
    ]
    if not (names := numeric_columns(table, free, min_share=1)):
        return []
    with table.reading():
        top = (
            table.parts[0]
            .head(SAMPLE_ROWS)
            .select(table.number(name).alias(name) for name in names)
            .collect()
        )
    fitting = [
        each.name for each in top if each.is_between(0, 1, "right").all() and (each < 1).any()
    ]
    return sorted(fitting, key=lambda name: not any(hint in name.lower() for hint in _HINTS))
