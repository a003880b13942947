"""Replay: bandits learn from a log, by rejection sampling."""
