"""The estimators, row by row in plain Python, sharing no code with the product."""

from collections import defaultdict
from statistics import NormalDist, fmean, pvariance

MASK = 2**64 - 1


def fold(row):
    """SplitMix64 of a row's unit: its user, or else its number."""
    code, salt = (row["user_id"], 1) if row.get("user_id") is not None else (row["row"], 3)
    z = (code + salt * 0x9E3779B97F4A7C15) & MASK
    z = ((z ^ z >> 30) * 0xBF58476D1CE4E5B9) & MASK
    z = ((z ^ z >> 27) * 0x94D049BB133111EB) & MASK
    return ((z ^ z >> 31) >> 48) * 5 >> 16


def mean_model(rows, weight):
    """q(row, action): the mean of the other folds, shrunk by 100 rows at their overall mean."""
    imagined = 100 * (sum(map(weight, rows)) / len(rows) or 1)

    def predict(row, action):
        others = [other for other in rows if fold(other) != fold(row)]
        total = sum(map(weight, others))
        overall = sum(weight(other) * other["reward"] for other in others) / total if total else 0
        cell = [o for o in others if (o["action"], o["position"]) == (action, row["position"])]
        reward = sum(weight(other) * other["reward"] for other in cell)
        return (reward + imagined * overall) / (sum(map(weight, cell)) + imagined)

    return predict


def estimates(rows, policy, tau, shrinkage):
    """`policy(row)` maps actions to probabilities."""

    def row_weight(row):
        return row.get("row_weight", 1)

    def ratio(row):
        return policy(row).get(row["action"], 0) / row["propensity"]

    model = mean_model(rows, row_weight)
    robust = mean_model(
        rows, lambda row: row_weight(row) * ratio(row) * (1 / row["propensity"] - 1)
    )
    sums = defaultdict(float)
    for row in rows:
        w, reward = ratio(row), row["reward"]
        c = w * (reward - model(row, row["action"]))
        terms = {
            "n": 1,
            "w": w,
            "wr": w * reward,
            "d": sum(p * model(row, action) for action, p in policy(row).items()),
            "c": c,
            "switched": c * (w <= tau),
            "shrunk": shrinkage * w / (w**2 + shrinkage) * (reward - model(row, row["action"])),
            "mrdr": sum(p * robust(row, action) for action, p in policy(row).items())
            + w * (reward - robust(row, row["action"])),
        }
        for name, term in terms.items():
            sums[name] += row_weight(row) * term
    n, w, d = sums["n"], sums["w"] or float("nan"), sums["d"]
    return {
        "ips": sums["wr"] / n,
        "snips": sums["wr"] / w,
        "dm": d / n,
        "dr": (d + sums["c"]) / n,
        "sndr": d / n + sums["c"] / w,
        "switch_dr": (d + sums["switched"]) / n,
        "dr_os": (d + sums["shrunk"]) / n,
        "mrdr": sums["mrdr"] / n,
    }


def lift(rewards, weights, alpha):
    """Of clicks against the logger, for independent rows."""
    n, total, mean = len(rewards), sum(weights), fmean(rewards)
    value = fmean(rewards, weights)
    rows = list(zip(weights, rewards, strict=True))
    variance = sum((w * (r - value) / total - (r - mean) / n) ** 2 for w, r in rows)
    # The largest part that a row of either extreme weight could have had.
    parts = [(w - 1) * (r - mean) / total for w in (min(weights), max(weights)) for r in (0, 1)]
    pooled = pvariance(rewards) * sum((w / total - 1 / n) ** 2 for w in weights)
    z, down, up = NormalDist().inv_cdf(1 - alpha), -min(parts), max(parts)

    def reach(part, opposite):
        padded = max(variance + part**2, pooled if part >= opposite else 0)
        return (z**2 - 1.959964**2) / 3 * part + z * padded**0.5

    lift = value - mean
    return {"estimate": lift, "low": lift - reach(down, up), "high": lift + reach(up, down)}
