"""Settings from `opelint.toml` or `[tool.opelint]`, and how flags are laid over them."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from opelint.errors import OpelintError, suggest
from opelint.options.check import CheckOptions
from opelint.options.declare import Options, declared

Chosen = TypeVar("Chosen", bound=Options)


def settings_for(
    options_class: type[Options], given: Mapping[str, Any], config: str | Path | None
) -> dict[str, Any]:
    """`given` over the settings in `config`, or in the nearest file if that is `None`.

    A file holds the options of `check`. Other commands take those that they share with it.
    """
    path = Path(config) if config is not None else _nearest(Path.cwd())
    settings = _load(path) if path else {}
    known = declared(options_class)
    shared = shared_with_check(options_class)
    merged = {name: value for name, value in settings.items() if name in shared}
    for name, value in given.items():
        if value is None:
            continue
        earlier = merged.get(name)
        if isinstance(earlier, dict):
            value = earlier | known[name].parse(value)
        elif earlier and name in ("ignore", "extend_select"):
            value = earlier + known[name].parse(value)
        merged[name] = value
    return merged


def parse_options(options_class: type[Chosen], given: Mapping[str, Any]) -> Chosen:
    """The options of a Python call, which reads a file only if it names one, with `config=`."""
    own = {name: value for name, value in given.items() if name != "config"}
    config = given.get("config")
    return options_class.parse(own if config is None else settings_for(options_class, own, config))


def shared_with_check(options_class: type[Options]) -> set[str]:
    """Options inherited from a class that `check` has too; a mere namesake is not shared."""
    shared = set(CheckOptions.__mro__) & set(options_class.__mro__)
    return {name for base in shared if issubclass(base, Options) for name in declared(base)}


def _nearest(start: Path) -> Path | None:
    for folder in (start, *start.parents):
        own, project = folder / "opelint.toml", folder / "pyproject.toml"
        if own.is_file():
            return own
        if project.is_file() and "opelint" in _read(project).get("tool", {}):
            return project
    return None


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise OpelintError(f"cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise OpelintError(f"{path} is not valid TOML: {error}.") from error


def _load(path: Path) -> dict[str, Any]:
    document = _read(path)
    if path.name == "pyproject.toml" or "tool" in document:
        document = document.get("tool", {}).get("opelint", {})
    known = declared(CheckOptions)
    settings = {}
    for key, value in document.items():
        option = known.get(key.replace("-", "_"))
        if option is None:
            names = [name.replace("_", "-") for name in known]
            raise OpelintError(f"{path}: unknown setting '{key}'.{suggest(key, names)}")
        try:
            value = option.parse(value)
        except OpelintError as error:
            raise OpelintError(f"{path}: {str(error).removeprefix('--')}") from error
        settings[option.name] = _beside(path, value) if option.is_path else value
    return settings


def _beside(config: Path, value: Any) -> Any:
    """Paths in a file are relative to that file, wherever the command runs."""
    if isinstance(value, tuple | list):
        return tuple(_beside(config, item) for item in value)
    return str(config.parent / value) if isinstance(value, str) and "://" not in value else value
