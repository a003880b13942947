"""Timing whole processes."""

import compileall
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import opelint

OPELINT = Path(sys.executable).with_name("opelint")
ENOUGH_SECONDS = 15
"""A command is not repeated once its runs have taken this long."""

# A child starts with its parent's memory as its peak, so a small process launches the command.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss * 1024, os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    memory: int

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.memory / 1e6:,.0f} MB"


def compile_bytecode():
    package = Path(opelint.__file__).parent
    for folder in (package, package / "rules"):
        compileall.compile_dir(folder.resolve(), quiet=1)


def measure(*command, repeats=5):
    """The median time and the highest peak of memory. A check may exit with 1."""
    runs = []
    for _ in range(repeats):
        launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(os.fspath, command)]
        run = subprocess.run(launch, capture_output=True, text=True, check=True)
        seconds, memory, status = run.stdout.split()
        if int(status) > (command[0] == OPELINT) or int(status) < 0:
            raise SystemExit(f"{command} failed:\n{run.stderr}")
        runs.append((float(seconds), int(memory)))
        if sum(seconds for seconds, _ in runs) > ENOUGH_SECONDS:
            break
    return Cost(
        statistics.median(seconds for seconds, _ in runs), max(memory for _, memory in runs)
    )
