import html
from dataclasses import replace

import pytest

from tests.render import runs


@pytest.mark.parametrize("format", ["text", "markdown", "html", "junit", "github"])
def test_every_output_counts_unused_rows_and_lists_the_mapping(format):
    report = runs.report("some unusable")
    log = replace(report.log, left_out={"checkpoints": 3}, notes=["A title was skipped."])
    text = " ".join(html.unescape(replace(report, log=log).render(format)).split())
    for fact in ["7 cannot be used", "checkpoints (3)", "A title was skipped.", "reward=reward"]:
        assert fact in text
