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
        ("dataset: {logs: {a: 7}}\nbandits: all", "expected the name of a file"),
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


def parsed(tmp_path, text, **options):
    (tmp_path / "spec.yaml").write_text(text)
    return read_spec(tmp_path / "spec.yaml", ExperimentOptions.parse(options))


@pytest.mark.parametrize(
    "word", ["1.10", "010", "no", "1_0", "12:30", "0x1F", "2024-01-02", "true"]
)
@pytest.mark.parametrize("is_set", [False, True])
def test_a_variable_keeps_its_spelling(tmp_path, word, is_set):
    text = f"variables:\n  v: {1 if is_set else word}\n"
    text += "dataset: {logs: 'v${v}.csv', reward: '${v}', features: ['${v}']}\n"
    text += "bandits: [{kind: random, name: '${v}'}]"
    spec = parsed(tmp_path, text, set={"v": word} if is_set else {})
    assert spec.logs == str(tmp_path / f"v{word}.csv")
    assert (spec.dataset.reward, *spec.dataset.features, spec.bandits[0].name) == (word,) * 3


def test_an_option_decides_the_type_of_its_value(tmp_path):
    text = "variables: {n: 010}\ndataset: {cascade: off, shuffle: on, batches: '${n}'}\n"
    spec = parsed(tmp_path, text + "bandits: [{kind: egreedy, epsilon: 0.10}]\nseeds: [010]")
    assert (spec.dataset.cascade, spec.dataset.shuffle, spec.dataset.batches) == ("off", True, 10)
    assert (spec.seeds, spec.bandits[0].to_dict()["epsilon"]) == ([10], 0.1)
    check = parsed(tmp_path, LOG + "check: {model_params: {C: 0.5}, tau_sweep: [1, 2.5]}").check
    assert (check["model_params"], check["tau_sweep"]) == ({"C": 0.5}, (1, 2.5))
