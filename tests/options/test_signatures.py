import inspect
import subprocess
import sys

import opelint
from tests.conftest import ROOT

PROGRAM = """
import opelint

report = opelint.check("logs", metric=["revenue"], guardrail="-unsubscribe", config="a.toml")
print(report.decision.recommended, opelint.plan("logs", "policies", power=0.9).power)
opelint.check("logs", guardrails=["revenue"])
opelint.derive("logs", smoothing="much")
"""


def test_mypy_sees_the_options(tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "--strict", program]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    misspelt, mistyped = (line for line in run.stdout.splitlines() if ": error:" in line)
    assert 'Unexpected keyword argument "guardrails"' in misspelt
    assert '"smoothing"' in mistyped


def test_so_do_notebooks():
    parameters = inspect.signature(opelint.check).parameters
    assert (parameters["resamples"].default, parameters["baseline"].default) == (1_000, None)
