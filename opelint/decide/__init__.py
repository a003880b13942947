"""Verdicts and the decision; the Report and the Plan as plain data."""
