"""Reward models. Each meets `base.RewardModel`, and never scores a row that it saw."""
