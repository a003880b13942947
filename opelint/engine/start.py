"""The engine that the options ask for."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from opelint.engine.local import Engine
from opelint.options.check import RunOptions


@contextmanager
def start_engine(options: RunOptions) -> Iterator[Engine]:
    with ExitStack() as resources:
        if options.scheduler is None:
            yield Engine(options, resources)
        else:
            from opelint.engine.distributed import DaskEngine

            yield DaskEngine(options, resources)
