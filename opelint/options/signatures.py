"""Showing a function's `**options` to editors and type checkers, from the class that declares them.

A dataclass is a callable whose keywords are its fields, so a `ParamSpec` can carry them over.
"""

import inspect
from collections.abc import Callable
from os import PathLike
from typing import Any, Generic, ParamSpec, Protocol, TypeVar, cast

from opelint.options.declare import Options, declared

_Fields = ParamSpec("_Fields")
_Result = TypeVar("_Result", covariant=True)
_Config = str | PathLike[str] | None


class OfLog(Protocol[_Fields, _Result]):
    def __call__(
        self, logs: Any, config: _Config = None, *_: _Fields.args, **options: _Fields.kwargs
    ) -> _Result: ...


class OfLogAndPolicies(Protocol[_Fields, _Result]):
    def __call__(
        self,
        logs: Any,
        policies: Any = None,
        config: _Config = None,
        *_: _Fields.args,
        **options: _Fields.kwargs,
    ) -> _Result: ...


class OfInputs(Protocol[_Fields, _Result]):
    def __call__(
        self,
        first: Any = ...,
        second: Any = ...,
        /,
        config: _Config = None,
        *_: _Fields.args,
        **options: _Fields.kwargs,
    ) -> _Result: ...


class OptionsOf(Generic[_Fields]):
    """Decorators for a function that ends in `**options`, by what comes before those."""

    def __init__(self, options_class: Callable[_Fields, Options]) -> None:
        self._declared = declared(cast(type[Options], options_class))

    def after_log(self, function: Callable[..., _Result]) -> OfLog[_Fields, _Result]:
        return cast(OfLog[_Fields, _Result], self._signed(function))

    def after_log_and_policies(
        self, function: Callable[..., _Result]
    ) -> OfLogAndPolicies[_Fields, _Result]:
        return cast(OfLogAndPolicies[_Fields, _Result], self._signed(function))

    def after_inputs(self, function: Callable[..., _Result]) -> OfInputs[_Fields, _Result]:
        return cast(OfInputs[_Fields, _Result], self._signed(function))

    def _signed(self, function: Any) -> Any:
        """For `help` and for notebooks, which read the signature at run time."""
        signature = inspect.signature(function)
        *own, rest = signature.parameters.values()
        keywords = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option.default)
            for name, option in self._declared.items()
            if name not in signature.parameters
        ]
        function.__signature__ = signature.replace(parameters=[*own, *keywords, rest])
        return function
