"""How estimated propensities do on rows that they were not fitted on."""

import numpy as np

from opelint.arrays import Bools, Floats, Ints
from opelint.engine.sketches import scatter
from opelint.facts.model import PropensityFit

BANDS = np.geomspace(1e-3, 1, 13)[:-1]
"""Calibration is judged in bands of probability, four to each factor of ten."""
SURE_ERRORS = 4
"""Standard errors that are put down to chance; many, as the worst of the bands is taken."""
SMALL_BAND = 0.01
"""A band with less than this share of the rows matters to no estimate, however far off it is."""
FOREST_ROWS, FOREST_TREES, FOREST_LEAF = 20_000, 20, 3


def assess(
    design: Floats, chances: Floats, action: Ints, weight: Floats, held_out: Bools, seed: int
) -> PropensityFit:
    """`chances` has a row per row of `design` and a column per action, all from out of fold."""
    bands, size = BANDS.searchsorted(chances), len(BANDS) + 1
    rows, weighted = np.arange(len(action)), chances * weight[:, None]
    expected = scatter(bands.ravel(), weighted.ravel(), size)
    error = np.sqrt(scatter(bands.ravel(), (weighted * weight[:, None]).ravel(), size)) + 1
    taken = scatter(bands[rows, action], weight, size)
    off = (np.abs(taken - expected) - SURE_ERRORS * error) / (expected + SMALL_BAND * weight.sum())
    worst = off.argmax()
    return PropensityFit(
        rows=len(action),
        median=float(np.median(chances[rows, action])),
        miscalibration=float(max(off[worst], 0)),
        taken=float(taken[worst]),
        expected=float(expected[worst]),
        missed=_missed(design, chances, action, held_out, seed),
    )


def _missed(design: Floats, chances: Floats, action: Ints, held_out: Bools, seed: int) -> float:
    """The share of what the estimates take for chance that a forest can surely predict."""
    from sklearn.ensemble import ExtraTreesRegressor

    surprise = np.eye(chances.shape[1])[action] - chances
    training = np.flatnonzero(~held_out)[:FOREST_ROWS]
    forest = ExtraTreesRegressor(
        FOREST_TREES, min_samples_leaf=FOREST_LEAF, max_features="sqrt", random_state=seed
    )
    predicted = forest.fit(design[training], surprise[training].squeeze()).predict(design[held_out])
    predicted, surprise = predicted.reshape(len(predicted), -1), surprise[held_out]
    agreement = (predicted * surprise).sum(axis=1)
    if not agreement.sum() > SURE_ERRORS * np.linalg.norm(agreement):
        return 0.0
    return float(agreement.sum() ** 2 / np.square(predicted).sum() / np.square(surprise).sum())
