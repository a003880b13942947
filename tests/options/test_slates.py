"""A file in `weighting/slates/` is all that a new value of `--slates` takes."""

import shutil
import subprocess
import sys

from tests.conftest import ROOT

PARSE = """
import sys
from opelint.options.check import CheckOptions
print(CheckOptions.parse({"slates": "novel"}).slates, "numpy" in sys.modules)
"""


def test_a_new_file_is_accepted_without_importing_it(tmp_path):
    package = shutil.copytree(ROOT / "opelint", tmp_path / "opelint")
    (package / "weighting/slates/novel.py").write_text("import numpy\n")
    done = subprocess.run(
        [sys.executable, "-c", PARSE], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stdout.split() == ["novel", "False"]
