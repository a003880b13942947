"""Reading the YAML files of the lab: experiment specs and priors."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from opelint.errors import OpelintError

MAX_BYTES = 4_000_000
MAX_VALUES = 500_000
"""Counted with aliases written out, since a few lines of them can stand for billions."""

_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Word(str):
    """What YAML would take for a number, truth value or date, as it was written.

    Only the place where it is used can tell whether `1.10` or `no` is a name.
    """


class _Loader(yaml.SafeLoader):
    pass


def _word(loader: _Loader, node: Any) -> Word:
    return Word(loader.construct_scalar(node))


for _kind in ("bool", "int", "float", "timestamp"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_kind}", _word)


def typed(value: Any) -> Any:
    """With each `Word` as the number or truth value that it spells. `010` is ten."""
    if isinstance(value, Mapping):
        return {as_written(key): typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item) for item in value]
    if not isinstance(value, Word):
        return value
    with suppress(ValueError):
        return int(value, 0 if value.lstrip("+-").startswith(("0x", "0b")) else 10)
    with suppress(ValueError):
        return float(value.lower().replace(".inf", "inf").replace(".nan", "nan"))
    return _TRUTHS.get(value.lower(), str(value))


def as_written(value: Any) -> Any:
    """With each `Word` as plain text."""
    if isinstance(value, Mapping):
        return {as_written(key): as_written(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_written(item) for item in value]
    return str(value) if isinstance(value, Word) else value


def read_yaml(path: Path) -> Any:
    """Plain data only: no tag makes an object, and no key may silently replace another."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise OpelintError(f"{path} is over {MAX_BYTES:,} bytes. Is it the right file?")
        _check_nodes(yaml.compose(content, yaml.SafeLoader), path)
        return yaml.load(content, _Loader)
    except OSError as error:
        raise OpelintError(f"cannot read {path}: {error.strerror}.") from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise OpelintError(f"{path}{line} is not valid YAML: {error.problem}.") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        reason = str(error).partition("\n")[0]
        raise OpelintError(f"{path} is not valid YAML in UTF-8: {reason}.") from error


def _check_nodes(root: yaml.Node | None, path: Path) -> None:
    nodes = [root]
    for node in nodes:
        if isinstance(node, yaml.SequenceNode):
            nodes += node.value
        elif isinstance(node, yaml.MappingNode):
            names = set()
            for key, value in node.value:
                nodes += [key, value]
                if isinstance(key, yaml.ScalarNode):
                    if key.value in names:
                        line = key.start_mark.line + 1
                        raise OpelintError(f"{path}, line {line}: '{key.value}' is given twice.")
                    names.add(key.value)
        if len(nodes) > MAX_VALUES:
            raise OpelintError(f"{path} holds over {MAX_VALUES:,} values. Is it the right file?")
