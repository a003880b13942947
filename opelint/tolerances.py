"""How far rounding moves the numbers in saved files."""

PROPENSITY_TOLERANCE = 0.02
"""A relative error up to this is no evidence of a fault: 1/34 may be saved as 0.029."""
SUM_TOLERANCE = 0.005
"""Three significant digits can move a sum of probabilities this far."""
