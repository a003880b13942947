"""Users' own reward predictions, as a keyed table."""

from opelint.errors import OpelintError
from opelint.inputs.columns import recognise
from opelint.inputs.keyed import (
    ACTION,
    RENAME,
    KeyedTable,
    Layout,
    action_column,
    find_join,
    value,
)
from opelint.inputs.log import Log
from opelint.inputs.scan import Scan
from opelint.inputs.sources import Source, open_table
from opelint.inputs.table import named
from opelint.options.check import CheckOptions
from opelint.words import quoted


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
    columns = {ACTION: named(action), value(0): table.number(prediction), **join.own_columns}
    layout = Layout(
        table.name, "long", ("prediction",), join.keys, ignored=join.unused, role="predictions"
    )
    return KeyedTable(layout, join.log_columns, Scan(table, columns))
