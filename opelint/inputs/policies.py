"""Policy files in all their forms, as keyed tables."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import PurePosixPath

import polars as pl

from opelint.errors import OpelintError, suggest
from opelint.inputs.amounts import AMOUNT, one_action
from opelint.inputs.choose import ChoiceSpec, parse_choose
from opelint.inputs.columns import ROLES, numeric_columns, plain, recognise
from opelint.inputs.implied import LOGGED_ONLY, UNIFORM, from_log_columns
from opelint.inputs.keyed import (
    ACTION,
    CONDITIONAL,
    POLICY,
    RENAME,
    Join,
    KeyedTable,
    Layout,
    action_column,
    action_ids,
    find_join,
    key_column,
    value,
)
from opelint.inputs.log import Log, no_rows
from opelint.inputs.numbers import is_text
from opelint.inputs.scan import ROW, Scan
from opelint.inputs.sources import Source, open_table
from opelint.inputs.table import Table, named
from opelint.options.check import MAX_CANDIDATES, CheckOptions
from opelint.tolerances import PROPENSITY_TOLERANCE
from opelint.words import quoted

TRAINED_ON = "trained_on"
SCORE = "score"
PROBABILITY_NAMES = ("probability", "prob")

_MAX_OFFERED = 10_000
"""--policy may choose among many, but a column with more values than this names no policies."""
_DASH = r"^\s*[-‐‒–—−]+\s*$"
_IN_MEMORY = "the policy table"
_UNNAMED = "candidate"
_KEY_LIKE = (ROLES[role] for role in ("position", "timestamp", "event_id", "cluster"))
_NOT_POLICIES = (ROW, TRAINED_ON, *chain(*_KEY_LIKE))


def open_policies(
    sources: Source, log: Log, options: CheckOptions, loggers: Collection[str] = ()
) -> list[KeyedTable]:
    """Those in `sources` and in the log's own columns; any `loggers` among them are read too."""
    if not isinstance(sources, list | tuple):
        sources = [] if sources is None else [sources]
    tables = [open_table(source, options, what=_IN_MEMORY) for source in sources]
    everything = [_names_and_columns(table, log, options) for table in tables]
    offered = [name for names, _ in everything for name in names]
    for name in options.policy:
        if name not in offered:
            raise OpelintError(
                f"no policy is named '{name}' (from --policy).{suggest(name, offered)} "
                f"The files hold {quoted(offered, most=12) or 'none'}."
            )
    wanted = {*(options.policy or offered), options.baseline, *loggers}
    policies = [
        _policy_table(table, log, options, chosen, columns)
        for table, (names, columns) in zip(tables, everything, strict=True)
        if (chosen := [name for name in names if name in wanted])
    ]
    scored = [name for table in policies if table.layout.choose for name in table.layout.names]
    for chosen_for in parse_choose(options.choose):
        if chosen_for not in (*scored, *set(offered) - wanted) and (chosen_for or not scored):
            named_so = f" named '{chosen_for}'" if chosen_for else ""
            raise OpelintError(
                f"--choose needs a policy of scores{named_so}."
                f"{suggest(chosen_for or '', scored)} Give its file a column 'score', in place of "
                "'probability'."
            )
    used = {key.name for table in policies for key in table.layout.keys}
    used |= set(log.outcome_keys)
    for name in options.key if policies else ():
        if key_column(name, log) not in used:
            raise OpelintError(
                f"no policy file can be joined on '{name}' (from --key). A key must be in both "
                "tables, and cannot be the action, the reward, the propensity or a weight."
            )
    if options.policy_column:
        policies.append(from_log_columns(log, options.policy_column))
    names = [name for table in policies for name in table.layout.names]
    names += [UNIFORM] * needs_uniform(policies, options, loggers)
    if log.has_amounts and needs_uniform(policies, options, loggers):
        raise OpelintError(f"--bandwidth cannot be used with the built-in policy '{UNIFORM}'.")
    _check_names(names)
    if options.baseline not in (None, *names, *loggers):
        raise OpelintError(
            f"no policy is named '{options.baseline}' (from --baseline)."
            f"{suggest(str(options.baseline), offered + names)} It must be one of the policy "
            f"files', a --policy-column or '{UNIFORM}'."
        )
    unchosen = tuple(name for name in offered if name not in wanted)
    return [replace(table, unchosen=unchosen) for table in policies]


def needs_uniform(
    policies: Sequence[KeyedTable], options: CheckOptions, loggers: Collection[str]
) -> bool:
    """Whether the built-in uniform policy is a candidate, the baseline or a logger."""
    in_files = any(UNIFORM in table.layout.names for table in policies)
    return options.uniform or (UNIFORM in (options.baseline, *loggers) and not in_files)


def _special_columns(table: Table, log: Log) -> tuple[str | None, str | None, str | None]:
    """The columns of the policy's name, the action, and the probability or score."""
    return (
        recognise(table, [POLICY], RENAME),
        action_column(table, log),
        recognise(table, PROBABILITY_NAMES, RENAME) or recognise(table, [SCORE], RENAME),
    )


def _names_and_columns(table: Table, log: Log, options: CheckOptions) -> tuple[list[str], bool]:
    """The policies that a table holds, and whether each has a column of its own."""
    if table.height == 0:
        raise no_rows(table)
    special = policy, action, probability = _special_columns(table, log)
    if policy:
        return _stacked_names(table, policy), False
    if probability is None:
        join = find_join(table, log, special, options.key)
        others = set(map(plain, (*_NOT_POLICIES, *log.roles.values())))
        asked = {*options.policy, options.baseline, *parse_choose(options.choose)}

        def is_policy(name: str) -> bool:
            if plain(name) not in others:
                return True
            if plain(name) != plain(log.roles["reward"]) or table.schema[name].is_nested():
                return False
            # A policy may be named for what it aims at. A copy of the rewards is no distribution.
            numbers = {value(0): _dashes_as(table, [name], "0").number(name)}
            scan = Scan(table, {**join.own_columns, **numbers})
            return name in asked or (action is not None and _sum_to_one(scan, join, least=2))

        spare = list(filter(is_policy, join.unused))
        if numeric := numeric_columns(_dashes_as(table, spare, None), spare, min_share=0.5):
            return numeric, True
    is_file = table.name != _IN_MEMORY
    stem = PurePosixPath(table.name.rstrip("/*")).name
    for suffix in reversed(PurePosixPath(stem).suffixes[-2:]):
        stem = stem.removesuffix(suffix) if suffix[1:2].isalpha() else stem
    return [stem if is_file and stem else _UNNAMED], False


def _dashes_as(table: Table, columns: Sequence[str], text: str | None) -> Table:
    """Spreadsheets show a zero as a dash."""
    cells = {name: named(name).cast(pl.String) for name in columns if is_text(table.schema[name])}
    return table.with_columns(
        {
            name: pl.when(cell.str.contains(_DASH)).then(pl.lit(text, pl.String)).otherwise(cell)
            for name, cell in cells.items()
        }
    )


def _policy_name(column: str) -> pl.Expr:
    return named(column).cast(pl.String).str.strip_chars()


def _stacked_names(table: Table, column: str) -> list[str]:
    rows = Scan(table, {POLICY: _policy_name(column).fill_null("")}).whole()
    names: dict[str, None] = {}
    with table.reading():
        for batch in rows.collect_batches():
            names |= dict.fromkeys(batch[POLICY].unique(maintain_order=True))
            if "" in names:
                row = batch.filter(pl.col(POLICY) == "")[ROW][0]
                raise OpelintError(
                    f"{table.name}: column '{column}' is empty in row {row:,}. "
                    "Every row needs the name of its policy."
                )
            if len(names) > _MAX_OFFERED:
                raise OpelintError(
                    f"{table.name}: column '{column}' holds over {_MAX_OFFERED:,} names, and the "
                    f"limit is {MAX_CANDIDATES} candidates. Check that it names the policies."
                )
    return list(names)


def _policy_table(
    table: Table, log: Log, options: CheckOptions, names: Sequence[str], wide: bool
) -> KeyedTable:
    special = policy, action, probability = _special_columns(table, log)
    conditional = None if wide else recognise(table, [CONDITIONAL], RENAME)
    join = find_join(table, log, (*special, conditional), options.key)
    columns, as_written = dict(join.own_columns), table
    table = _dashes_as(
        table, names if wide else list(filter(None, [probability, conditional])), "0"
    )
    if conditional:
        columns[CONDITIONAL] = table.number(conditional)
    if wide:
        columns |= {value(index): table.number(name) for index, name in enumerate(names)}
    else:
        columns[value(0)] = table.number(probability) if probability else pl.lit(1.0)
    if action:
        columns[ACTION] = action_ids(table, action, log)
    if log.has_amounts:
        if wide or probability or not action:
            raise OpelintError(
                f"{table.name}: with --bandwidth, a policy gives one number per key, in a column "
                f"'{log.roles['action']}', and no probabilities or scores. Its columns are "
                f"{quoted(table.schema, most=12)}."
            )
        columns |= {ACTION: one_action(table.number(action)), AMOUNT: table.number(action)}
    if policy:
        columns[POLICY] = _policy_name(policy).cast(pl.Enum(names), strict=False).to_physical()
    form, specs = (
        "wide" if wide else "long" if probability else "deterministic",
        parse_choose(options.choose),
    )
    holds_scores = plain(probability or "") == SCORE
    if wide and specs:
        named_here = not specs.keys().isdisjoint(names)
        holds_scores = named_here or (None in specs and not _sum_to_one(Scan(table, columns), join))
    choose = tuple(specs.get(name, specs.get(None, ChoiceSpec())) for name in names)
    if holds_scores and action:
        # Among scores, a dash may as well mean that the item is not on offer.
        form, table = "scores", as_written
    layout = Layout(
        table.name,
        form if action else LOGGED_ONLY,
        tuple(names),
        join.keys,
        stacked=policy is not None,
        has_action=action is not None,
        choose=choose if form == "scores" else (),
        has_conditional=conditional is not None,
        has_amounts=log.has_amounts,
        ignored=tuple(name for name in join.unused if name not in (*names, TRAINED_ON)),
    )
    if action is None and not (layout.per_event and (wide or probability) and not holds_scores):
        raise OpelintError(
            f"{table.name} has no action column (named {', '.join(ROLES['action'])}, or as in the "
            f"log). Its columns are {quoted(table.schema, most=12)}. Only probabilities of the "
            "logged action, keyed by event or by 'row', can do without one."
        )
    keyed = KeyedTable(layout, join.log_columns, Scan(table, columns))
    if TRAINED_ON in table.schema:
        return replace(keyed, training=_training_records(table, policy, names))
    return keyed


def _sum_to_one(scan: Scan, join: Join, least: int = 1) -> bool:
    """Whether a wide table's first policy has probabilities under its first key.

    It must have at `least` so many entries there.
    """
    rows = scan.whole()
    with scan.table.reading():
        for own, first in zip(
            keys := [key.own for key in join.keys], rows.select(keys).head(1).collect(), strict=True
        ):
            rows = rows.filter(pl.col(own) == first[0])
        numbers = rows.select(value(0)).collect().to_series().to_numpy()
    is_one = abs(numbers.sum() - 1) <= PROPENSITY_TOLERANCE
    return bool(len(numbers) >= least and (numbers >= 0).all() and is_one)


def _training_records(table: Table, policy: str | None, names: Sequence[str]) -> dict[str, str]:
    owner = _policy_name(policy) if policy else pl.lit(None, pl.String)
    rows = Scan(table, {POLICY: owner, TRAINED_ON: named(TRAINED_ON).cast(pl.String)}).whole()
    with table.reading():
        found = (
            rows.drop(ROW).filter(pl.col(TRAINED_ON) != "").unique(maintain_order=True).collect()
        )
    records = dict(found.iter_rows())
    return {name: record for name in names if (record := records.get(name if policy else None))}


def _check_names(names: Sequence[str]) -> None:
    if len(names) > MAX_CANDIDATES:
        raise OpelintError(
            f"there are {len(names):,} candidates, and the limit is {MAX_CANDIDATES}. "
            "Choose some with --policy, or check that the 'policy' column holds their names."
        )
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise OpelintError(f"more than one candidate is named {quoted(repeated)}. {RENAME}")
