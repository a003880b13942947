"""The limits behind the overlap grade. No setting moves them: weak overlap is never trusted."""

from opelint.tolerances import PROPENSITY_TOLERANCE

MIN_ESS = 10
"""The red flag of Mu, Ye and Patel."""
MODERATE_EVENTS = 5
STRONG_EVENTS = 100
MIN_UNITS = 30
MIN_MEAN_WEIGHT = 1 - PROPENSITY_TOLERANCE
