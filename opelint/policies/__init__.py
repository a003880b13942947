"""Keyed tables in memory: from a row of the log to a candidate's probability."""
