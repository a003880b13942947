import pytest

import opelint
from opelint import OpelintError
from opelint.lab.experiment.spec import read_spec
from opelint.options.lab import ExperimentOptions
from tests.conftest import ROOT


def test_the_example_specs_are_valid():
    def read(name, **options):
        return read_spec(ROOT / "examples/experiments" / name, ExperimentOptions.parse(options))

    assert read("carousel.yaml").dataset.playlist_features is None
    assert len(read("deezer.yaml").bandits) == 17
    assert read("deezer.yaml", set="seeds=[3, 4]").seeds == [3, 4]
    assert read("deezer.yaml").dataset.user_features is None
    assert read("deezer.yaml", data="d", set="users=u.csv").dataset.user_features == "d/u.csv"
    assert read("open-bandit.yaml", data="d", set="campaign=all").logs == "d/obd/random/all/all.csv"


GOOD = "dataset: carousel\nbandits: [kl_ucb]\n"
LOG = "dataset: {logs: log.csv}\nbandits: [kl_ucb]\n"
BOMB = "a: &a [x, x, x, x, x, x, x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join(['*' + old] * 8)}]\n"
    for old, new in zip("abcdefghi", "bcdefghij", strict=True)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a spec is a mapping"),
        ("bandits: [a\nseeds: 1", "line 2 is not valid YAML"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
        (BOMB, "holds over 500,000 values"),
        ("a: &a [*a]", "holds over 500,000 values"),
        (GOOD + "bandits: [random]", "line 3: 'bandits' is given twice"),
        (GOOD + "format: 2", "this opelint reads 1"),
        (GOOD + "seed: 1", "Did you mean 'seeds'"),
        (GOOD + "seeds: 3", "is a list"),
        (GOOD + "seeds: [1, 1]", "given twice"),
        (GOOD + "seeds: [true]", "a seed is a whole number"),
        (GOOD + "estimators: [ips]", "is for a log"),
        (GOOD + "title: ${name}", "not among the variables"),
        ("dataset: carousel", "'bandits' is missing"),
        ("dataset: carousel\nbandits: []", "name a bandit under 'bandits'"),
        ("dataset: carousel\nbandits: [{ts: 1}]", "a bandit is a name, or a mapping"),
        ("dataset: {batchs: 3}\nbandits: all", "Did you mean 'batches'"),
        ("dataset: {batch-users: 0}\nbandits: all", "dataset: batch_users must be at least 1"),
        ("dataset: log\nbandits: all", "needs 'logs'"),
        ("dataset: {logs: 7}\nbandits: all", "expected the name of a file"),
        (LOG + "estimators: [snipw]", "Did you mean 'snips'"),
        (LOG + "check: {reward: r}", "belongs under 'dataset'"),
        (LOG + "check: {report: a.html}", "Leave it out"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_bad_spec_is_refused_before_anything_is_written(tmp_path, text, message):
    (tmp_path / "spec.yaml").write_text(text)
    with pytest.raises(OpelintError, match=rf"spec\.yaml.*{message}"):
        opelint.experiment(tmp_path / "spec.yaml", tmp_path / "out")
    assert not (tmp_path / "out").exists()
