"""The times up to which candidates are declared to have seen data: `--trained-until`."""

from collections.abc import Iterator, Mapping, Sequence

from opelint.errors import OpelintError, suggest
from opelint.inputs.implied import BUILT_IN
from opelint.inputs.keyed import KeyedTable
from opelint.inputs.log import Log
from opelint.inputs.moments import first_and_last, require_times
from opelint.options.check import CheckOptions
from opelint.words import quoted

_FLAG = "--trained-until"


def read_cutoffs(log: Log, tables: Sequence[KeyedTable], options: CheckOptions) -> dict[str, int]:
    """By policy, in microseconds. A time without a name is for all that have none of their own."""
    if not options.trained_until:
        return {}
    require_times(log, _FLAG)
    own = [table for table in tables if table.layout.form != BUILT_IN]
    names = [name for table in own for name in table.layout.names]
    offered = [*names, *(name for table in own for name in table.unchosen)]
    times: dict[str | None, int] = {}
    for name, time in _pairs(options.trained_until):
        if name is not None and name not in offered:
            raise OpelintError(
                f"no policy is named '{name}' (from {_FLAG}).{suggest(name, offered)} "
                f"The policies are {quoted(offered, most=12) or 'none'}."
            )
        if name in times:
            whom = f"'{name}'" if name else "all candidates"
            raise OpelintError(f"{_FLAG} is given twice for {whom}. Give the later time alone.")
        _, times[name] = first_and_last(time, _FLAG, log)
    return {
        name: times[name if name in times else None] for name in names if {name, None} & {*times}
    }


def _pairs(given: Sequence[object]) -> Iterator[tuple[str | None, object]]:
    for item in given:
        if isinstance(item, Mapping):
            yield from ((str(name), time) for name, time in item.items())
        elif isinstance(item, str) and "=" in item:
            name, _, time = item.rpartition("=")
            yield name.strip(), time
        else:
            yield None, item
