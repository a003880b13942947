import subprocess
import sys

import pytest

import opelint
from tests.conftest import ROOT

pytest.importorskip("distributed")

CLUSTER = """
import sys
sys.modules["opelint"] = None
from distributed import LocalCluster
how = dict(host="127.0.0.1", protocol="tcp://", dashboard_address=None)
with LocalCluster(n_workers=1, processes=False, **how) as cluster:
    print(cluster.scheduler_address, flush=True)
    sys.stdin.read()
"""


def test_a_cluster_without_opelint_is_named_as_the_cause():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CLUSTER], **pipes) as cluster:
        address = cluster.stdout.readline().strip()
        with pytest.raises(opelint.OpelintError, match=r"not installed on .*scheduler.*worker at"):
            opelint.check(ROOT / "examples/logs.parquet", scheduler=address)
