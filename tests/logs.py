"""Small logs and policies with known properties, for tests to spoil."""

import numpy as np
import polars as pl

LOGGER = np.array([0.3137, 0.2513, 0.1871, 0.1259, 0.0817, 0.0403])
CLICK_RATE = np.array([0.05, 0.06, 0.08, 0.12, 0.2, 0.1])
BETTER = np.array([0.1, 0.1, 0.1, 0.2, 0.4, 0.1])
WORSE = np.array([0.8, 0.2, 0.0, 0.0, 0.0, 0.0])
MICROSECONDS_PER_DAY = 86_400_000_000


def sound_log(rows=5_000, logger=LOGGER, click_rate=CLICK_RATE, seed=0):
    random = np.random.default_rng(seed)
    logger = np.asarray(logger) / np.sum(logger)
    action = random.choice(len(logger), size=rows, p=logger)
    clicked = random.random(rows) < np.resize(click_rate, len(logger))[action]
    return pl.DataFrame(
        {"action": action, "reward": clicked.astype(float), "propensity": logger[action]}
    )


def policies(**tables):
    """The long form, with no keys."""
    rows = [
        (name, action, float(p)) for name, table in tables.items() for action, p in enumerate(table)
    ]
    return pl.DataFrame(rows, ["policy", "action", "probability"], orient="row")


def with_times(log, days=7):
    times = np.linspace(0, days * MICROSECONDS_PER_DAY - 1, len(log)).astype(np.int64)
    return log.with_columns(
        timestamp=pl.from_epoch(pl.Series(times + 20_000 * MICROSECONDS_PER_DAY), "us")
    )


def with_events(log):
    return log.with_columns(event_id=pl.int_range(pl.len()) + 100)


def spoil(frame, column, rows, value):
    """Put `value` in these data rows, which count from 1."""
    at_fault = (pl.int_range(pl.len()) + 1).is_in(list(rows))
    return frame.with_columns(pl.when(at_fault).then(pl.lit(value)).otherwise(column).alias(column))


def finding(report, code):
    found = [finding for finding in report.findings if finding.code == code]
    assert found, f"{code} is not among {[finding.code for finding in report.findings]}"
    return found[0]


def numbers(value, path=""):
    """Every number of a report's JSON, by its path, for comparing two runs up to rounding."""
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {k: v for key, item in items for k, v in numbers(item, f"{path}/{key}").items()}
    return {} if value is None or isinstance(value, str | bool) else {path: value}
