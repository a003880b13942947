"""`opelint.check`"""

from pathlib import Path
from typing import Any

from opelint.api.pipeline import examine
from opelint.decide.report import Report
from opelint.inputs.sources import Source
from opelint.options.check import CheckOptions
from opelint.options.config import parse_options
from opelint.options.signatures import OptionsOf
from opelint.render.formats import format_of


@OptionsOf(CheckOptions).after_log_and_policies
def check(logs: Source, policies: Source = None, **options: Any) -> Report:
    """Lint a log, estimate each candidate policy, and say whether the answer can be trusted.

    `logs` and `policies` are paths, or polars, pandas or Arrow tables; either may be a list.
    Without policies, the log alone is linted. The options are those of `opelint check --help`,
    with underscores: `check("logs.parquet", "policies.parquet", by="country")`.

    Faults in the data become `Report.findings`. `OpelintError` means that no check was possible.
    """
    parsed = parse_options(CheckOptions, options)
    for name in parsed.report:
        format_of(Path(name))
    report = examine(logs, policies, parsed).report
    for name in parsed.report:
        report.save(name)
    return report
