"""Reading the YAML files of the lab: experiment specs and priors."""

from pathlib import Path
from typing import Any

import yaml

from opelint.errors import OpelintError

MAX_BYTES = 4_000_000
MAX_VALUES = 500_000
"""Counted with aliases written out, since a few lines of them can stand for billions."""


def read_yaml(path: Path) -> Any:
    """Plain data only: no tag makes an object, and no key may silently replace another."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise OpelintError(f"{path} is over {MAX_BYTES:,} bytes. Is it the right file?")
        _check_nodes(yaml.compose(content, yaml.SafeLoader), path)
        return yaml.safe_load(content)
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
