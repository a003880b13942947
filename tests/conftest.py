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


class PublicData:
    """`data / "set/file"` is a path in the first folder that has the set, or else a skip."""

    def __init__(self, *folders):
        self.folders = [folder.resolve() for folder in folders]

    @property
    def parent(self):
        return PublicData(*(folder.parent for folder in self.folders))

    def __truediv__(self, path):
        name, *rest = Path(path).parts
        if name == "..":
            return self.parent / Path(*rest) if rest else self.parent
        # Only the set is looked for: a file missing from it should fail, not skip.
        for folder in self.folders:
            if (folder / name).exists():
                return folder / path
        remedy = "run `make paper` online, or set" if name == "obd" else "set"
        pytest.skip(f"no {name}/ in {self.folders[0]}; {remedy} OPELINT_TEST_DATA")


@pytest.fixture(scope="session")
def data():
    """The public data sets: the user's own folder, then what `make` fetched."""
    own = os.environ.get("OPELINT_TEST_DATA") or ROOT.parent / "shared" / "data"
    return PublicData(Path(own), ROOT / ".cache" / "data")


@pytest.fixture
def cli(tmp_path):
    """Run the real program in a scratch folder."""

    def run(*arguments, **how):
        command = [sys.executable, "-m", "opelint", *map(str, arguments)]
        how = {"cwd": tmp_path, "capture_output": True, "text": True} | how
        return subprocess.run(command, check=False, **how)

    return run
