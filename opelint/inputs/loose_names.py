"""Names that often mean something else, and so give a role only where the values fit it."""

from collections.abc import Collection, Iterator

import polars as pl

from opelint.errors import OpelintError
from opelint.inputs import numbers
from opelint.inputs.columns import plain
from opelint.inputs.ids import MISSING, optional_codes
from opelint.inputs.lists import as_lists, flat, holds_lists
from opelint.inputs.table import Table, named

LOOSE_NAMES = {
    "propensity": ("action_probability",),
    "position": ("rank",),
    "timestamp": ("ts", "time", "event_time"),
    "event_id": ("request_id",),
    "cluster": ("subject", "visitor_id", "customer_id", "member_id", "device_id", "session_id"),
}
# These are judgements. They err toward leaving a column without a role, which an option can give.
_GLANCE = 20_000
_FAR_ROWS = 5_000_000
_MOST = 0.9
_MAX_POSITION = 100
_MIN_USERS = 50
_MAX_USER_SHARE = 0.05
_YEAR = 365.25 * 86_400e6
_YEARS = (1990, 2100)
_MAX_YEARS = 30


def with_loose_propensity(
    table: Table, roles: dict[str, str], taken: Collection[str]
) -> dict[str, str]:
    for column in _candidates(table, roles, taken, "propensity"):
        is_list = holds_lists(table, column)
        top = _top(table, as_lists(table, column) if is_list else named(column)).to_series()
        if not (top := flat(top) if is_list else top).dtype.is_nested():
            values = numbers.from_text(top.cast(pl.String), ".", column)
            if _mostly(values.is_between(0, 1)):
                return roles | {"propensity": column}
    return roles


def with_loose_roles(table: Table, roles: dict[str, str], taken: Collection[str]) -> dict[str, str]:
    """Of several names that fit a role, the first in `LOOSE_NAMES` wins."""
    tests = {
        "position": _is_position,
        "event_id": _is_event,
        "timestamp": _is_time,
        "cluster": _is_user,
    }
    for role, fits in tests.items():
        for column in _candidates(table, roles, taken, role):
            if not table.schema[column].is_nested() and fits(table, column, roles):
                roles = roles | {role: column}
                break
    return roles


def _candidates(
    table: Table, roles: dict[str, str], taken: Collection[str], role: str
) -> Iterator[str]:
    # Any column can be the resampling unit beside its own role.
    own = [column for other, column in roles.items() if other != "cluster"]
    free = set(map(plain, table.schema)) - set(map(plain, (*taken, *own)))
    for name in () if role in roles else map(plain, LOOSE_NAMES[role]):
        yield from (column for column in table.schema if name in free and plain(column) == name)


def _is_position(table: Table, column: str, roles: dict[str, str]) -> bool:
    """A rank may also be a score, or an item's or a user's standing."""
    rank = _codes(_top(table, named(column))).to_series().drop_nulls()
    ranks = rank.unique().sort().to_list()
    if not 1 < len(ranks) <= _MAX_POSITION or ranks[0] not in (0, 1):
        return False
    if ranks[-1] - ranks[0] >= len(ranks):
        return False
    event = roles.get("event_id") or next(_candidates(table, roles, (), "event_id"), None)
    if event and not table.schema[event].is_nested():
        slots = _codes(_top(table, named(event), named(column))).drop_nulls()
        if repeats := slots.height - slots[event].n_unique():
            return slots.height - slots.n_unique() <= (1 - _MOST) * repeats / len(ranks)
    # Without events to go by, the rows must count up, slate after slate.
    restarts = rank == ranks[0]
    return restarts.sum() > 1 and _mostly((rank.diff() == 1) | (restarts & (rank.diff() != 0)))


def _is_event(table: Table, column: str, roles: dict[str, str]) -> bool:
    """An event has one row at each position, where a request may have made several decisions."""
    ids = [named(name) for name in (column, roles.get("position")) if name]
    slots = _codes(_top(table, *ids))
    if not _mostly(slots[column].is_not_null()):
        return False
    if slots.height == _GLANCE and not slots.drop_nulls().is_duplicated().any():
        # A request's rows may lie far apart.
        some = named(column).hash() % (_FAR_ROWS // _GLANCE) == 0
        with table.reading():
            far = pl.concat(table.parts).select(ids).head(_FAR_ROWS).filter(some)
            slots = _codes(far.collect(engine="streaming"))
    return not slots.drop_nulls().is_duplicated().any()


def _is_time(table: Table, column: str, _: dict[str, str]) -> bool:
    """A time may also be a duration, or an hour of the day."""
    if table.schema[column] == pl.Duration:
        return False
    try:
        years = _top(table, table.time(column)).to_series() / _YEAR + 1970
    except OpelintError:
        return False
    span = years.max() - years.min() if years.count() else 0  # type: ignore[operator]
    return _mostly(years.is_between(*_YEARS)) and bool(span < _MAX_YEARS)  # type: ignore[operator]


def _is_user(table: Table, column: str, roles: dict[str, str]) -> bool:
    """A device may also be a kind of device, and a subject that of the e-mail that was sent."""
    others = {role: roles[role] for role in ("action", "event_id") if role in roles}
    wanted = {"user": column} | others
    rows = _codes(_top(table, *(named(name).alias(role) for role, name in wanted.items())))
    rows = rows.drop_nulls("user")
    users = rows["user"].unique_counts()
    if len(users) < _MIN_USERS or (users > _MAX_USER_SHARE * rows.height).any():
        return False
    if rows.n_unique(["action", "user"]) == rows["action"].n_unique():
        return False
    if "event_id" not in rows.columns:
        return True
    # Resampling must keep an event's rows together.
    events = rows.drop_nulls("event_id")
    return events.n_unique(["event_id", "user"]) == events["event_id"].n_unique()


def _top(table: Table, *columns: pl.Expr) -> pl.DataFrame:
    with table.reading():
        return pl.concat(table.parts).head(_GLANCE).select(columns).collect()


def _codes(ids: pl.DataFrame) -> pl.DataFrame:
    codes = pl.DataFrame({column.name: optional_codes(column) for column in ids})
    return codes.select(pl.all().replace(MISSING, None))


def _mostly(holds: pl.Series) -> bool:
    return holds.sum() >= _MOST * max(len(holds), 1)
