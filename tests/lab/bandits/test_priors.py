import polars as pl
import pytest

from opelint import OpelintError
from opelint.lab.bandits.priors import prior_for
from opelint.options.lab import PriorOptions

TWO = "men: {alpha: [1, 2], beta: [3, 4]}\nwomen: {alpha: [5, 6], beta: [7, 8]}"


def read(tmp_path, name, text, campaign=None):
    (tmp_path / name).write_text(text)
    return prior_for(pl.Series([1, 0]), PriorOptions(prior=tmp_path / name, campaign=campaign))


@pytest.mark.parametrize(
    ("name", "text", "campaign"),
    [
        ("prior.yaml", "alpha: [1, 2]\nbeta: [3, 4e0]", None),
        ("prior.yaml", TWO, "men"),
        ("prior.json", '{"only": {"alpha": [1, 2], "beta": [3, 4]}}', None),
        ("prior.csv", "Beta;item_id;Alpha\n4,0;1;2,0\n3,0;0;1,0\n9,5;7;9,5\n", None),
    ],
)
def test_every_form_gives_the_same_prior(tmp_path, name, text, campaign):
    assert read(tmp_path, name, text, campaign).tolist() == [[2, 1], [4, 3]]


@pytest.mark.parametrize(
    ("name", "text", "campaign", "message"),
    [
        ("prior.yaml", TWO, None, "Choose one with --campaign"),
        ("prior.yaml", TWO, "woman", "Did you mean 'women'"),
        ("prior.yaml", "", None, "needs two lists"),
        ("prior.yaml", "alpha: [1, 2]\nbeta: [3]", None, "it has 2 and 1"),
        ("prior.yaml", "alpha: [1]\nbeta: [3]", None, "no prior for the actions '1'"),
        ("prior.yaml", "alpha: [1, 0]\nbeta: [3, 4]", None, "alpha of action '1' must be"),
        ("prior.yaml", "alpha: [1, 2]\nbeta: [yes, .nan]", None, "beta of action '0' must be"),
        ("prior.csv", "action,alpha,beta\n0,1,1\n1,1,\n", None, "beta of action '1' must be"),
        ("prior.csv", "action,alpha,beta\n0,1,1\n0.0,1,1\n", None, "more than once"),
        ("prior.csv", "action,alpha\n0,1\n", None, "no column 'beta'"),
    ],
)
def test_bad_priors_are_refused(tmp_path, name, text, campaign, message):
    with pytest.raises(OpelintError, match=message):
        read(tmp_path, name, text, campaign)
