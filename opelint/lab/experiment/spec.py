"""An experiment's spec, checked whole before anything runs."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from opelint.errors import OpelintError, suggest
from opelint.estimate.estimators import ESTIMATORS
from opelint.lab.bandits.config import BanditConfig, parse_bandits
from opelint.lab.yaml_files import Word, as_written, read_yaml, typed
from opelint.options.check import CANDIDATES, OUTPUT, CheckOptions
from opelint.options.declare import Option, Options, declared
from opelint.options.lab import (
    MAX_SEED,
    MAX_SEEDS,
    CarouselOptions,
    ExperimentOptions,
    HistoryOptions,
    values_of,
)
from opelint.options.log import LogOptions
from opelint.words import listing, quoted

FORMAT = 1
KEYS = ("format", "title", "variables", "dataset", "bandits", "estimators", "seeds", "check")
DEFAULT_ESTIMATORS = ["ips", "snips", "dr"]
MAX_RUNS = 10_000

_HOLD_NUMBERS = ("model_params", "position_bias", "thresholds")
"""Options whose declared type does not say that their lists or mappings hold numbers."""
_VARIABLE = re.compile(r"\$\{(\w+)\}")


@dataclass(frozen=True)
class Spec:
    title: str
    logs: Any
    """`None` for the carousel."""
    dataset: CarouselOptions | HistoryOptions
    bandits: list[BanditConfig]
    seeds: list[int]
    estimators: list[str]
    check: dict[str, Any]
    """The options with which `opelint check` judges the choices."""
    paths: tuple[Path, ...]


def read_spec(
    source: str | os.PathLike[str] | Mapping[str, Any], options: ExperimentOptions
) -> Spec:
    if isinstance(source, Mapping):
        document, path = dict(source), None
    else:
        path = Path(source)
        document = read_yaml(path)
    folder = Path(options.data or (path.parent if path else ""))
    try:
        return _parse(document, path, folder, options.set)
    except OpelintError as error:
        raise OpelintError(f"{path or 'the spec'}: {error}") from error


def _parse(document: Any, path: Path | None, folder: Path, changes: Mapping[str, Any]) -> Spec:
    document = _mapping(document, "a spec", "dataset and bandits")
    if _number(document.get("format", FORMAT)) != FORMAT:
        raise OpelintError(f"format is {document['format']!r}, and this opelint reads {FORMAT}.")
    for key in document:
        if key not in KEYS:
            hint = suggest(key, KEYS) or f" The keys are {listing(KEYS, most=10)}."
            raise OpelintError(f"unknown key '{key}'.{hint}")
    for key in ("dataset", "bandits"):
        if key not in document:
            raise OpelintError(f"'{key}' is missing. A spec needs a dataset and bandits.")
    document = _filled(document, _variables(document.pop("variables", {}), changes))
    logs, dataset = _dataset(document["dataset"], folder)
    if logs is None and (misplaced := [key for key in ("estimators", "check") if key in document]):
        raise OpelintError(
            f"'{misplaced[0]}' is for a log. The carousel's rewards are seen, not estimated."
        )
    bandits, seeds = _bandits(document["bandits"]), _seeds(typed(document.get("seeds", [0])))
    if len(bandits) * len(seeds) > MAX_RUNS:
        raise OpelintError(f"bandits times seeds must be at most {MAX_RUNS:,}.")
    estimators = _estimators(document.get("estimators", DEFAULT_ESTIMATORS))
    check = {}
    if logs is not None:
        check = values_of(dataset, LogOptions) | {"mrdr": "mrdr" in estimators}
        check |= _check_options(document.get("check", {}), folder)
    return Spec(
        str(document.get("title", path.stem if path else "Experiment")),
        logs,
        dataset,
        bandits,
        seeds,
        estimators,
        check,
        (path,) if path else (),
    )


def _mapping(value: Any, what: str, example: str) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise OpelintError(f"{what} is a mapping, with keys such as {example}.")
    given = {str(key).replace("-", "_"): item for key, item in value.items()}
    return {key: item for key, item in given.items() if item is not None}


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _variables(defaults: Any, changes: Mapping[str, Any]) -> dict[str, Any]:
    """--set gives text, which may stand for a number, truth value or list if the default does."""
    if not isinstance(defaults, Mapping):
        raise OpelintError("'variables' is a mapping from names to their values.")
    variables = {str(name): value for name, value in defaults.items()}
    for name, value in changes.items():
        if name not in variables:
            raise OpelintError(
                f"there is no variable '{name}' to --set.{suggest(name, variables)} "
                f"The spec has {quoted(variables) or 'none'}."
            )
        default, variables[name] = variables[name], value
        if isinstance(value, str) and default is not None and type(default) is not str:
            variables[name] = Word(value)
            with suppress(ValueError):
                if not isinstance(
                    read := json.loads(value, parse_int=Word, parse_float=Word), bool
                ):
                    variables[name] = read
    return variables


def _filled(value: Any, variables: Mapping[str, Any]) -> Any:
    """Replace each `${name}`. One that stands alone keeps its type, such as a number's."""

    def look_up(match: re.Match[str]) -> Any:
        if match[1] not in variables:
            raise OpelintError(
                f"{match[0]} is not among the variables.{suggest(match[1], variables)}"
            )
        return variables[match[1]]

    if isinstance(value, Mapping):
        return {key: _filled(item, variables) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_filled(item, variables) for item in value]
    if not isinstance(value, str) or isinstance(value, Word):
        return value
    if whole := _VARIABLE.fullmatch(value):
        return look_up(whole)
    return _VARIABLE.sub(lambda match: str(look_up(match)), value)


def _number(value: Any) -> Any:
    """Text that is a number as that number: YAML takes 1e-3 for text."""
    try:
        number = float(value) if isinstance(value, str) else None
    except ValueError:
        return value
    return value if number is None else int(number) if number.is_integer() else number


def _dataset(value: Any, folder: Path) -> tuple[Any, CarouselOptions | HistoryOptions]:
    given = _mapping({"kind": value} if isinstance(value, str) else value, "'dataset'", "kind")
    kind = str(given.pop("kind", "log" if "logs" in given else "carousel")).lower()
    if kind not in ("log", "carousel"):
        raise OpelintError(f"the dataset's kind is 'log' or 'carousel', not {kind!r}.")
    if kind == "carousel":
        return None, CarouselOptions.parse(_section("dataset", given, CarouselOptions, folder))
    if "logs" not in given:
        raise OpelintError("a dataset of the kind 'log' needs 'logs', the file to replay.")
    logs = _from(folder, given.pop("logs"))
    return logs, HistoryOptions.parse(_section("dataset", given, HistoryOptions, folder))


def _check_options(value: Any, folder: Path) -> dict[str, Any]:
    given = _section("check", _mapping(value, "'check'", "reward_model"), CheckOptions, folder)
    for name in given:
        if name in declared(LogOptions):
            raise OpelintError(f"'{name}' describes the log, and belongs under 'dataset'.")
        if declared(CheckOptions)[name].panel in (CANDIDATES, OUTPUT):
            raise OpelintError(f"check: '{name}' is the experiment's own business. Leave it out.")
    return given


def _section(
    section: str, given: Mapping[str, Any], options: type[Options], folder: Path
) -> dict[str, Any]:
    known, values = declared(options), {}
    for name, value in given.items():
        if name not in known:
            raise OpelintError(f"{section}: unknown key '{name}'.{suggest(name, known)}")
        option = known[name]
        with _speaking_of(option.flag, f"{section}: {name}"):
            value = option.parse(_for_option(option, value))
        values[name] = _from(folder, value) if option.is_path else value
    return values


def _for_option(option: Option, value: Any) -> Any:
    """The option's type, not YAML's guess, says whether a value is text."""
    if option.type in (int, float):
        return _number(typed(value))
    kinds = get_args(option.type)[-1:] or (option.type,)
    holds_numbers = option.name in _HOLD_NUMBERS and not isinstance(value, str)
    return typed(value) if holds_numbers or kinds[0] in (bool, int, float) else as_written(value)


@contextmanager
def _speaking_of(flag: str, key: str) -> Iterator[None]:
    try:
        yield
    except OpelintError as error:
        raise OpelintError(str(error).replace(flag, key, 1)) from error


def _from(folder: Path, value: Any) -> Any:
    if isinstance(value, list):
        return [_from(folder, item) for item in value]
    if isinstance(value, int | float | Mapping):
        raise OpelintError(f"expected the name of a file, not {value!r}.")
    is_local = isinstance(value, str | os.PathLike) and "://" not in str(value)
    return str(folder / Path(value).expanduser()) if is_local else value


def _bandits(value: Any) -> list[BanditConfig]:
    entries = [
        {key: as_written(item) if key == "name" else typed(item) for key, item in entry.items()}
        if isinstance(entry, Mapping)
        else as_written(entry)
        for entry in _as_list(value)
    ]
    for entry in entries:
        if not (isinstance(entry, str) or (isinstance(entry, Mapping) and "kind" in entry)):
            raise OpelintError(
                "a bandit is a name, or a mapping such as {kind: egreedy, epsilon: 0.05}, "
                f"not {entry!r}."
            )
    with _speaking_of("with --bandit", "under 'bandits'"):
        return parse_bandits(entries)


def _seeds(value: Any) -> list[int]:
    if not isinstance(value, list) or not 0 < len(value) <= MAX_SEEDS:
        raise OpelintError(f"'seeds' is a list such as [0, 1, 2], of at most {MAX_SEEDS:,}.")
    for seed in value:
        if type(seed) is not int or not 0 <= seed <= MAX_SEED:
            raise OpelintError(f"a seed is a whole number from 0 to {MAX_SEED:,}, not {seed!r}.")
        if value.count(seed) > 1:
            raise OpelintError(f"seed {seed} is given twice, which would count one run as two.")
    return value


def _estimators(value: Any) -> list[str]:
    names = [str(name).lower().replace("-", "_") for name in _as_list(value)]
    for name in names:
        if name not in ESTIMATORS:
            raise OpelintError(
                f"unknown estimator '{name}'.{suggest(name, ESTIMATORS)} "
                f"They are {listing(ESTIMATORS, most=10)}."
            )
    return list(dict.fromkeys(names))
