"""Rules, findings and verdicts. Nothing here imports a numeric library."""
