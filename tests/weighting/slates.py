"""Small slate worlds whose probabilities and values come from enumerating every slate."""

from itertools import permutations

import numpy as np
import polars as pl

ITEMS, SLOTS = 6, 3
SLATES = np.array(list(permutations(range(ITEMS), SLOTS)))
APPEAL = np.array([0.45, 0.35, 0.25, 0.15, 0.1, 0.05])
LIVE = np.array([0.1, 0.5, 0.0, 0.3, -0.2, 0.2])


def plackett_luce(scores, slates=SLATES):
    """Each slate's chance of each step."""
    odds = np.exp(scores)
    shown = odds[slates]
    return shown / (odds.sum() - shown.cumsum(axis=1) + shown)


def marginals(chances):
    return np.array([np.bincount(slot, chances, ITEMS) for slot in SLATES.T])


def click_rates(user):
    appeal = APPEAL[SLATES]
    if user == "stops":
        return appeal * np.cumprod(1 - appeal, axis=1) / (1 - appeal)
    return appeal * ([1, 0.6, 0.3] if user == "tires" else 1)


def value(scores, user):
    return plackett_luce(scores).prod(axis=1) @ click_rates(user).mean(axis=1)


def slate_log(events=20_000, user="independent", scores=LIVE, seed=0):
    """With marginal propensities, and with conditional ones in the column `step`."""
    random, steps = np.random.default_rng(seed), plackett_luce(scores)
    drawn = random.choice(len(SLATES), events, p=steps.prod(axis=1))
    chances = click_rates("independent" if user == "stops" else user)[drawn]
    clicks = random.random((events, SLOTS)) < chances
    if user == "stops":
        clicks &= clicks.cumsum(axis=1) == 1
    return pl.DataFrame(
        {
            "event_id": np.arange(events).repeat(SLOTS),
            "position": np.tile(np.arange(SLOTS) + 1, events),
            "action": SLATES[drawn].ravel(),
            "reward": clicks.ravel().astype(float),
            "propensity": marginals(steps.prod(axis=1))[np.arange(SLOTS), SLATES[drawn]].ravel(),
            "step": steps[drawn].ravel(),
        }
    )


def score_table(**policies):
    rows = [
        (name, item, float(x)) for name, scores in policies.items() for item, x in enumerate(scores)
    ]
    return pl.DataFrame(rows, ["policy", "action", "score"], orient="row")


def marginal_table(table):
    position, action = np.indices(table.shape).reshape(2, -1)
    return pl.DataFrame({"position": position + 1, "action": action, "new": table.ravel()})


def fixed_slate(*items):
    return marginal_table(np.eye(ITEMS)[list(items)])
