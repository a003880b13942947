"""What is said, and not said, about a learned model."""

import warnings

import polars as pl
import pytest

import opelint
from tests.logs import BETTER, policies, sound_log

FEATURES = {"x_age": pl.int_range(pl.len()) % 7, "x_device": pl.lit("phone")}
LOG, TRAIN = (sound_log(600, seed=seed).with_columns(**FEATURES) for seed in (0, 1))


def check(**options):
    return opelint.check(LOG, policies(new=BETTER), features="x_*", resamples=20, **options)


def test_a_training_log_must_have_all_that_a_pattern_matches():
    with pytest.raises(opelint.OpelintError, match="lacks 'x_age'"):
        check(train=TRAIN.drop("x_age"))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"x_age": pl.lit(None, pl.Float64)}, "'x_age' is empty in 100% of the training log"),
        ({"x_device": pl.lit("PHONE")}, "'x_device' has categories that the model never saw"),
    ],
)
def test_features_that_the_logs_do_not_share_are_named(change, said):
    with pytest.warns(UserWarning, match=said):
        assert said in check(train=TRAIN.with_columns(**change)).to_json()


def test_like_logs_pass_in_silence_and_a_parameter_may_be_infinite():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check(train=TRAIN, model_params={"C": "inf"})
