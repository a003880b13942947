"""Users' own reward predictions, as a keyed table."""

import polars as pl

from opelint.errors import OpelintError
from opelint.inputs.columns import recognise
from opelint.inputs.keyed import (
    ACTION,
    BY_ROW,
    RENAME,
    KeyedTable,
    Layout,
    action_column,
    action_ids,
    find_join,
    value,
)
from opelint.inputs.log import Log
from opelint.inputs.scan import Scan
from opelint.inputs.sources import Source, open_table
from opelint.options.check import CheckOptions
from opelint.words import quoted


def require_same_rows(predictions: KeyedTable, log: Log, rows: int) -> None:
    """Predictions keyed by row number that run past the log's `rows` were made for another."""
    scan = predictions.scan
    if scan is None or BY_ROW not in predictions.layout.keys:
        return
    with scan.table.reading():
        numbers = pl.col(BY_ROW.own).cast(pl.Float64, strict=False)
        last = scan.whole().select(numbers.max()).collect(engine="streaming").item()
    if last is not None and last > rows:
        raise OpelintError(
            f"{scan.table.name} was made for another log: its column 'row' runs to {last:,.0f}, "
            f"and {log.name} ends at row {rows:,}. Predict for this very log, or key both files "
            "by an event id."
        )


def open_predictions(source: Source, log: Log, options: CheckOptions) -> KeyedTable:
    table = open_table(source, options, what="the prediction table")
    action = action_column(table, log)
    prediction = recognise(table, ["prediction"], RENAME)
    if action is None or prediction is None:
        raise OpelintError(
            f"{table.name} needs the columns 'action' and 'prediction' to be used as "
            f"--predictions. Its columns are {quoted(table.schema, most=12)}."
        )
    join = find_join(table, log, [action, prediction], options.key)
    columns = {ACTION: action_ids(table, action, log), value(0): table.number(prediction)}
    columns |= join.own_columns
    layout = Layout(
        table.name, "long", ("prediction",), join.keys, ignored=join.unused, role="predictions"
    )
    return KeyedTable(layout, join.log_columns, Scan(table, columns))
