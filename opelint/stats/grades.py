"""The limits behind the overlap grade. No setting moves them: weak overlap is never trusted."""

MIN_ESS = 10
"""The red flag of Mu, Ye and Patel."""
MODERATE_EVENTS = 5
STRONG_EVENTS = 100
MIN_UNITS = 30
MIN_MEAN_WEIGHT = 0.98
"""Saved propensities can be 2% off, so a smaller shortfall is no sign of missing support."""
