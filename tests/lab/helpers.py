import numpy as np
import polars as pl
from scipy.special import chdtrc

from opelint.lab.bandits.base import BanditProblem
from opelint.lab.bandits.config import parse_bandits

SMALL = {"playlists": 30, "users": 500, "segments": 4, "batches": 4, "batch_users": 1_000}


def bandit_config(name):
    return parse_bandits([name])[0]


def problem(actions, slots, users=6, seed=0):
    rng = np.random.default_rng(seed)
    features = np.column_stack([rng.standard_normal((users, 2)), np.ones(users)])
    prior = rng.uniform(0.5, 6, (2, actions))
    return BanditProblem(actions, slots, features.astype(np.float32), np.arange(users) % 2, prior)


def chance_of_one_law(first, second):
    """The p-value of Pearson's test that two samples of labels come from one law."""
    _, labels = np.unique(np.concatenate([first, second]), return_inverse=True)
    parts = np.split(labels, [len(first)])
    counts = np.array([np.bincount(part, minlength=labels.max() + 1) for part in parts])
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    rare = expected.min(axis=0) < 5
    counts, expected = (
        np.column_stack([cells[:, ~rare], cells[:, rare].sum(axis=1)])
        for cells in (counts, expected)
    )
    used = expected[0] > 0
    statistic = np.sum((counts - expected)[:, used] ** 2 / expected[:, used])
    return chdtrc(max(used.sum() - 1, 1), statistic)


def uniform_log(rows=2_000, actions=5, slots=1, seed=0):
    """Action 0 is best for segment 'a', and the last action for segment 'b'."""
    rng = np.random.default_rng(seed)
    action, segment = rng.integers(actions, size=rows), rng.integers(2, size=rows)
    chance = np.where(action == segment * (actions - 1), 0.7, 0.1 + 0.1 * (action == 0))
    columns = {
        "timestamp": 1_700_000_000 + np.arange(rows),
        "segment": np.array(["a", "b"])[segment],
        "x": segment + rng.normal(0, 0.1, rows),
        "position": rng.integers(slots, size=rows) + 1,
        "action": action,
        "reward": (rng.random(rows) < chance).astype(int),
        "propensity": 1 / actions,
    }
    return pl.DataFrame(columns)
