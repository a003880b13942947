import pytest

from opelint import OpelintError
from opelint.lab.bandits.config import parse_bandits


def test_the_papers_table_is_there_by_name():
    settings = {own.name: own.to_dict() for own in parse_bandits(["all"])}
    context_free = {
        "egreedy_exploit": {"kind": "egreedy", "epsilon": 0.01},
        "egreedy_explore": {"kind": "egreedy", "epsilon": 0.1},
        "ts_naive": {"kind": "ts", "alpha": 1, "beta": 1},
        "ts_pessimistic": {"kind": "ts", "alpha": 1, "beta": 100},
        "etc_exploit": {"kind": "etc", "min_n": 20},
        "etc_explore": {"kind": "etc", "min_n": 100},
        "kl_ucb": {"kind": "kl_ucb"},
    }
    assert settings == {
        "random": {"kind": "random"},
        **context_free,
        **{
            f"seg_{name}": own | {"kind": f"seg_{own['kind']}"}
            for name, own in context_free.items()
        },
        "lin_egreedy_exploit": {"kind": "lin_egreedy", "epsilon": 0.01},
        "lin_egreedy_explore": {"kind": "lin_egreedy", "epsilon": 0.1},
    }


def test_own_settings_are_named_after_their_parameters_unless_named():
    first, second = parse_bandits(["seg_ts: beta=1e3", "etc:min_n=5,name=quick"])
    assert first.name == "seg_ts:beta=1000"
    assert first.to_dict() == {"kind": "seg_ts", "alpha": 1, "beta": 1_000}
    assert (second.name, second.parameters) == ("quick", {"min_n": 5})


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "name a bandit with --bandit"),
        (["ts_niave"], "Did you mean 'ts_naive'"),
        (["egreedy:epsilon=2"], "epsilon of egreedy must be a number from 0 to 1"),
        (["egreedy:epsilon"], "must be a number"),
        (["ts:alpha=nan"], "must be a number"),
        (["ts:epsilon=0.1"], "It takes alpha, beta and name"),
        (["seg_lin_egreedy"], "cannot be segmented"),
        (["all", "kl_ucb"], "more than one bandit is named 'kl_ucb'"),
        (["ts:name=a\x1bb"], "printable"),
        (["all"] * 6, "the limit is 100"),
    ],
)
def test_bad_names_are_refused(names, message):
    with pytest.raises(OpelintError, match=message):
        parse_bandits(names)
