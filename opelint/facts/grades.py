"""The limits behind the overlap grade. No setting moves them: weak overlap is never trusted."""

from opelint.tolerances import PROPENSITY_TOLERANCE

MIN_ESS = 10
"""The red flag of Mu, Ye and Patel."""
MODERATE_EVENTS = 5
"""The usual least expected count for a normal approximation."""
STRONG_EVENTS = 100
"""A judgement: such a count is known to about a tenth."""
MIN_UNITS = 30
"""The usual rule of thumb for the central limit theorem."""
MIN_MEAN_WEIGHT = 1 - PROPENSITY_TOLERANCE
