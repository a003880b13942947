"""How rows become importance weights: a file for each way, behind `base.Weighting`."""
