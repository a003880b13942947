import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("OPELINT_FORBID_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped, which OPELINT_FORBID_SKIPS forbids: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    folder = Path(os.environ.get("OPELINT_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no public data in {folder}; set OPELINT_TEST_DATA")
    return folder.resolve()


@pytest.fixture
def cli(tmp_path):
    """Run the real program in a scratch folder."""

    def run(*arguments, **how):
        command = [sys.executable, "-m", "opelint", *map(str, arguments)]
        how = {"cwd": tmp_path, "capture_output": True, "text": True} | how
        return subprocess.run(command, check=False, **how)

    return run
