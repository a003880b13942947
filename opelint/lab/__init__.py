"""The bandit lab: learning policies for the linter to judge, and worlds with a known truth."""
