"""Small helpers for the tests of the readers."""

import polars as pl
import pytest

from opelint import OpelintError
from opelint.inputs.sources import open_table
from opelint.options.log import LogOptions


def opened(source, **options):
    return open_table(source, LogOptions(**options), what="the log", is_log=True)


def collected(table, columns=None):
    """The rows, streamed as the engine streams them."""
    frame = pl.concat(table.select(columns or table.schema.names()))
    with table.reading():
        return pl.concat([pl.DataFrame(schema=frame.collect_schema()), *frame.collect_batches()])


def evaluated(table, expression):
    with table.reading():
        return pl.concat(table.parts).select(expression).collect().to_series().to_list()


def refusal(source, columns=None, **options):
    with pytest.raises(OpelintError) as caught:
        collected(opened(source, **options), columns)
    message = str(caught.value)
    assert "\n" not in message
    return message
