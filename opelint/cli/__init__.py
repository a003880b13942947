"""The command line: each module parses, calls the Python API and sets the exit status."""

from opelint.cli.app import main

__all__ = ["main"]
