"""Logs without a column of propensities, and the roles that describe the logger."""

import polars as pl
import pytest

import opelint
from opelint import OpelintError
from opelint.inputs.keyed import find_join
from opelint.inputs.log import open_log
from opelint.models.features import choose_features
from opelint.options.check import CheckOptions

BARE = pl.DataFrame({"action": [0, 1, 1], "reward": [1, 0, 1], "timestamp": [1, 2, 3]})


def read(source, **options):
    return open_log(source, CheckOptions.parse(options))


def propensities(source, **options):
    return read(source, **options).scan().collect()["propensity"].to_list()


@pytest.mark.parametrize("given", ["0.02", "1/50", "1 / 50", "2%", "2e-2", 0.02])
def test_a_constant(given):
    assert propensities(BARE, propensity=given) == [0.02] * 3


def test_a_column_of_that_name_wins():
    assert propensities(BARE.with_columns(pl.lit(0.5).alias("1/50")), propensity="1/50")[0] == 0.5


@pytest.mark.parametrize("given", ["0", "50", -0.1, "nan", "1/0", True, [0.5]])
def test_an_impossible_constant(given):
    with pytest.raises(OpelintError, match="--propensity"):
        read(BARE, propensity=given)


def test_the_action_indexes_the_distribution(saved):
    path = saved('action,reward,w\n0,1,"[0.8, 0.2]"\n1,1,"[0.5, 0.25, 0.25]"\n')
    assert propensities(path, logging_distribution="w") == [0.8, 0.25]
    report = opelint.check(path, uniform=True, logging_distribution="w")
    ips = report.to_dict()["policies"]["uniform"]["estimates"]["ips"]["estimate"]
    assert ips == pytest.approx((1 / 2 / 0.8 + 1 / 3 / 0.25) / 2)


def test_actions_that_count_from_one_are_refused():
    log = BARE.with_columns(pl.col("action") + 1, logging_distribution=[0.8, 0.2])
    with pytest.raises(OpelintError, match=r"row 2, action '2'.*--available-actions"):
        read(log)


def test_the_distribution_is_looked_up_by_value():
    log = BARE.with_columns(
        available_actions=pl.Series([["1", "0.0"], None, ["7"]]), logging_distribution=[0.8, 0.2]
    )
    assert propensities(log) == [0.2, None, None]


def test_a_conditional_propensity_stands_in():
    log = read(BARE.with_columns(conditional_propensity=pl.lit("50%")))
    assert log.has_propensities
    assert log.scan().collect().select("propensity", "conditional_propensity").row(0) == (0.5, 0.5)


@pytest.mark.parametrize(
    "option", [{"logger": "live"}, {"logger_column": "by"}, {"position_bias": "1,0.5"}]
)
def test_a_described_logger_needs_no_propensities(option):
    log = read(BARE.with_columns(by=pl.lit("live")), **option)
    assert not log.has_propensities
    assert log.scan().collect()["propensity"].to_list() == [1.0] * 3


def test_derive_needs_real_propensities():
    with pytest.raises(OpelintError, match="derive needs propensities"):
        opelint.derive(BARE.with_columns(by=1), logger_column="by")


def test_the_loggers_columns_are_no_keys_or_features():
    log = read(BARE.with_columns(propensity=1, conditional_propensity=1, by=1), logger_column="by")
    assert "logger_column" in log.scan().columns
    assert find_join(log.table, log, [], ()).keys == ()
    for column in ("by", "conditional_propensity"):
        with pytest.raises(OpelintError, match="cannot be one of --features"):
            choose_features(log, [column])


@pytest.mark.parametrize("options", [{}, {"propensity": 0.5}])
def test_split_writes_no_made_up_column(options):
    parts = opelint.split(BARE, **options)
    assert pl.concat([parts.train, parts.test]).collect().equals(BARE)
