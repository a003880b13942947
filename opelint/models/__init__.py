"""Reward models. Each meets `summary.setup.RewardModel`, and never scores a row that it saw."""
