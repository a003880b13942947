from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from opelint import OpelintError
from opelint.lab.carousel.performance import performance, sum_run
from opelint.lab.carousel.population import load_population
from opelint.lab.carousel.simulator import open_carousel, seen_slots
from opelint.options.lab import CarouselOptions
from tests.lab import reference
from tests.lab.helpers import SMALL, bandit_config


def carousel(**options):
    return open_carousel(CarouselOptions.parse(SMALL | options))


def sure_world(chances, **options):
    """One user, whose chance of streaming each playlist is given."""
    log_odds = [np.log(p / (1 - p)) if 0 < p < 1 else 200.0 * (p - 0.5) for p in chances]
    playlists = pl.DataFrame({"dim_0": 0.0, "bias": log_odds})
    users = pl.DataFrame({"segment": [0], "dim_0": [0.0]})
    return carousel(playlist_features=playlists, user_features=users, **options)


@pytest.mark.parametrize(
    ("would_click", "first", "last"),
    [
        ("000000000000", "000", "000"),
        ("010000000000", "010", "010"),
        ("101000000000", "101", "101"),
        ("000100000000", "0001", "0001"),
        ("010000100000", "010", "0100001"),
        ("000010100100", "00001", "0000101001"),
        ("000000000001", "000000000001", "000000000001"),
    ],
)
def test_worked_cascades(would_click, first, last):
    for cascade, expected in {"first": first, "last": last, "off": would_click}.items():
        world = sure_world([int(digit) for digit in would_click], cascade=cascade)
        visits = world.visit(np.zeros(1, int), np.arange(12)[None], np.random.default_rng(0))
        assert "".join(str(int(click)) for click in visits.clicks) == expected
        assert visits.actions.tolist() == visits.slots.tolist() == list(range(len(expected)))


@given(
    st.lists(st.booleans(), min_size=4, max_size=12),
    st.sampled_from(["first", "last", "off"]),
    st.integers(1, 4),
)
def test_cascade_equals_the_reference(would_click, cascade, always_seen):
    (seen,) = seen_slots(np.array([would_click]), cascade, always_seen)
    reach = reference.slots_seen(would_click, cascade, always_seen)
    assert seen.tolist() == [slot < reach for slot in range(len(would_click))]


def test_worked_regret():
    world = sure_world([0.1, 0.5, 0.2, 0.4], slots=2, always_seen=1)
    visits = world.visit(np.zeros(2, int), np.array([[0, 2], [3, 1]]), np.random.default_rng(0))
    assert visits.regret == pytest.approx((1 - 0.5 * 0.6) - (1 - 0.9 * 0.8), abs=1e-6)


def test_shuffle_moves_only_the_slots_that_are_always_seen():
    slates = carousel(shuffle=True).display(
        np.tile(np.arange(12), (600, 1)), np.random.default_rng(0)
    )
    assert (slates[:, 3:] == np.arange(3, 12)).all()
    assert (np.sort(slates[:, :3]) == [0, 1, 2]).all()
    assert np.unique(slates, axis=0, return_counts=True)[1] == pytest.approx([100] * 6, abs=35)


def test_bandits_learn_only_between_batches():
    world = sure_world([0, 0, 0, 1], slots=1, always_seen=1)
    first, second, *_ = world.run(bandit_config("egreedy:epsilon=0").make(world.problem, 0), seed=0)
    assert first.clicks.mean() == pytest.approx(0.25, abs=0.05)
    assert second.clicks.all()


@pytest.mark.parametrize(
    ("name", "cascade"),
    [("seg_ts_pessimistic", "first"), ("etc_exploit", "last"), ("lin_egreedy_explore", "off")],
)
def test_whole_runs_agree_with_the_reference(name, cascade):
    rng = np.random.default_rng(0)
    playlists = pl.DataFrame({"dim_0": rng.normal(0, 1, 15), "bias": rng.normal(-2.5, 1, 15)})
    sizes = {"slots": 5, "batches": 3, "batch_users": 150}
    world = carousel(playlist_features=playlists, cascade=cascade, shuffle=True, **sizes)
    ours = [
        sum_run(world, world.run(bandit_config(name).make(world.problem, seed), seed)).batches[
            [0, 1, 3], -1
        ]
        for seed in range(40)
    ]
    plain = []
    for seed in range(20):
        bandit = reference.make(bandit_config(name), world.problem, seed)
        plain.append([reference.carousel_batch(world, bandit, rng) for _ in range(3)][-1])
    error = np.sqrt(np.var(ours, axis=0) / 40 + np.var(plain, axis=0) / 20)
    assert (np.abs(np.mean(ours, axis=0) - np.mean(plain, axis=0)) <= 3.5 * error).all()


@pytest.mark.parametrize("seeds", [1, 3])
def test_intervals_cover_the_true_mean_and_ratio(seeds):
    world = sure_world([0.1, 0.2, 0.6], slots=1, always_seen=1, batches=2, batch_users=150)

    def run(name, seed):
        return sum_run(world, world.run(bandit_config(name).make(world.problem, seed), seed))

    # Half of the greedy bandit's visits come before its first update, and half after.
    truth, covered = (0.3 + 0.6) / 2, []
    for first in range(0, 150 * seeds, seeds):
        own, base = (
            [run(name, seed) for seed in range(first, first + seeds)]
            for name in ("egreedy:epsilon=0", "random")
        )
        found = performance(own, base, visits=300)
        covered.append([found.mean_reward.covers(truth), found.relative_value.covers(truth / 0.3)])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.045)


def test_deezers_files_are_read_as_they_are(data):
    files = {"playlist_features": data / "deezer/playlist_features.csv"}
    files["user_features"] = data / "deezer/user_features_small.csv"
    population = load_population(CarouselOptions(**files))
    playlists, users = (np.loadtxt(path, delimiter=",", skiprows=1) for path in files.values())
    expected = 1 / (1 + np.exp(-users[:, 1:] @ playlists[:, :-1].T - playlists[:, -1]))
    chances = population.chances(np.arange(9), np.tile(np.arange(862), (9, 1)))
    assert chances == pytest.approx(expected, rel=1e-5)
    assert population.best_slates(12).tolist() == np.argsort(-expected)[:, :12].tolist()

    synthetic = load_population(
        CarouselOptions(playlist_features=files["playlist_features"], users=2_000)
    )
    # The favourites are the only change to the file, and without them the users match the nine.
    lifted = np.argwhere(synthetic.playlists != population.playlists)
    assert lifted.tolist() == [[row, 96] for row in sorted(np.argsort(-playlists[:, -1])[:8])]
    synthetic = replace(synthetic, playlists=population.playlists)
    everyone, best = np.arange(2_000), np.sort(expected)[:, -12:]
    assert synthetic.mean_chances(everyone).mean() == pytest.approx(expected.mean(), rel=0.1)
    own_best = synthetic.chances(everyone, synthetic.best_slates(12))
    assert np.median(own_best.mean(axis=1)) == pytest.approx(np.median(best.mean(axis=1)), rel=0.15)


PLAYLISTS = pl.DataFrame({"a": np.linspace(0, 1, 12), "b": 0.5, "bias": -3.0})


def test_users_columns_are_matched_by_name():
    users = pl.DataFrame({"b": [2.0], "segment": ["north"], "a": [7.0], "name": ["Ana"]})
    population = carousel(playlist_features=PLAYLISTS, user_features=users).population
    assert population.users.tolist() == [[7, 2, 1]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"user_features": PLAYLISTS}, "needs the --playlist-features"),
        ({"playlist_features": PLAYLISTS, "user_features": PLAYLISTS[["a"]]}, "1 column beside"),
        ({"playlist_features": PLAYLISTS.with_columns(segment=1)}, "does not look like"),
        (
            {"playlist_features": PLAYLISTS.with_columns(b=pl.lit("x"))},
            "'b' needs a number .* row 1",
        ),
        ({"playlist_features": PLAYLISTS.with_columns(pl.col("a").shift(-1))}, "'a' .* row 12"),
        ({"playlist_features": PLAYLISTS.clear()}, "no data rows"),
        ({"playlist_features": PLAYLISTS.rename({"a": "dim_0"})}, "It has 'b', 'bias' and 'dim_0'"),
        ({"playlists": 5}, "cannot fill 12 slots"),
        ({"slots": 2}, "--always-seen is 3"),
        ({"batches": 100_000, "batch_users": 100_000}, "at most 1,000,000,000"),
    ],
)
def test_bad_worlds_are_refused(options, message):
    with pytest.raises(OpelintError, match=message):
        carousel(**options)
