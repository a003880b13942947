"""A file for each value of `--slates`, whose `for_log` returns the weighting or refuses the log."""
