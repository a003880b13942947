"""What opelint is timed against, each as a user of that tool would write it.

python benchmarks/rival_runs.py NAME LOG [POLICIES]
"""

import sys

RESAMPLES = 1_000


def load(log, policies):
    """The log's columns, and each policy as an array of positions by actions."""
    import pandas as pd

    log, table = pd.read_parquet(log), pd.read_parquet(policies)
    tables = [
        rows.pivot(index="position", columns="action", values="probability").to_numpy()
        for _, rows in table.groupby("policy")
    ]
    columns = (log.action, log.position - 1, log.reward, log.propensity)
    return (*(column.to_numpy() for column in columns), tables)


def obp(log, policies):
    """Five estimators with their bootstrap intervals, given the mean reward per cell."""
    import numpy as np
    from obp import ope

    action, position, reward, propensity, tables = load(log, policies)
    rows, (positions, actions) = len(action), tables[0].shape
    cell = action * positions + position
    means = np.bincount(cell, reward, tables[0].size) / np.bincount(
        cell, None, tables[0].size
    ).clip(1)
    feedback = {"n_rounds": rows, "n_actions": actions, "action": action, "position": position}
    feedback |= {"reward": reward, "pscore": propensity, "context": np.zeros((rows, 1))}
    estimators = [
        ope.InverseProbabilityWeighting(),
        ope.SelfNormalizedInverseProbabilityWeighting(),
        ope.DirectMethod(),
        ope.DoublyRobust(),
        ope.SwitchDoublyRobust(lambda_=10.0),
    ]
    predictions = np.tile(means.reshape(actions, positions), (rows, 1, 1))
    for table in tables:
        print(
            ope.OffPolicyEvaluation(feedback, estimators).estimate_intervals(
                np.tile(table.T, (rows, 1, 1)),
                estimated_rewards_by_reg_model=predictions,
                n_bootstrap_samples=RESAMPLES,
                random_state=0,
            )
        )


def vw(log, policies):
    """IPS, SNIPS and a normal interval."""
    from estimators.bandits import gaussian, ips, snips

    action, position, reward, propensity, tables = load(log, policies)
    for table in tables:
        estimators = [ips.Estimator(), snips.Estimator(), gaussian.Interval()]
        for row in zip(
            propensity.tolist(), reward.tolist(), table[position, action].tolist(), strict=True
        ):
            for estimator in estimators:
                estimator.add_example(*row)
        print([estimator.get() for estimator in estimators])


def numpy_bootstrap(log, policies):
    """Five estimators' terms for all policies, resampled by row with one product per resample."""
    import numpy as np

    action, position, reward, propensity, tables = load(log, policies)
    cell, shape = position * tables[0].shape[1] + action, tables[0].shape
    means = (np.bincount(cell, reward) / np.bincount(cell)).reshape(shape)
    terms = []
    for table in tables:
        w = table[position, action] / propensity
        c = w * (reward - means[position, action])
        terms += [w, w * reward, (table * means).sum(axis=1)[position], c, c * (w <= 10)]
    terms, random, rows = np.array(terms), np.random.default_rng(0), len(action)
    sums = [
        terms @ np.bincount(random.integers(rows, size=rows), minlength=rows)
        for _ in range(RESAMPLES)
    ]
    w, wr, d, c, switched = np.array(sums).reshape(RESAMPLES, -1, 5).T / rows
    print(np.percentile([wr, wr / w, d, d + c, d + switched], [2.5, 97.5], axis=-1))


def bare_scan(log):
    import polars as pl

    print(pl.scan_parquet(log).sum().collect(engine="streaming"))


def hashing_scan(log):
    """The least that a check must do where ids are text: read and hash every column."""
    import polars as pl

    scans = {"parquet": pl.scan_parquet, "csv": pl.scan_csv, "dsjson": pl.scan_ndjson}
    rows = scans[log.rpartition(".")[2]](log)
    print(rows.select(pl.all().hash().sum()).collect(engine="streaming"))


def duckdb_query(log, *policies):
    """Duplicate events, and each policy's SNIPS with its standard error by user."""
    import duckdb

    by_user = ", ".join(
        f"sum({name} / propensity) AS w_{name}, sum({name} / propensity * revenue) AS r_{name}"
        for name in policies
    )
    estimates = ", ".join(
        f"""sum(r_{name}) / sum(w_{name}) AS snips_{name},
        sqrt(sum(r_{name} * r_{name}) - 2 * snips_{name} * sum(r_{name} * w_{name})
            + snips_{name} * snips_{name} * sum(w_{name} * w_{name})) / sum(w_{name})"""
        for name in policies
    )
    query = f"""
        SELECT (SELECT count(*) - count(DISTINCT event_id) FROM read_parquet($log)), {estimates}
        FROM (SELECT {by_user} FROM read_parquet($log) GROUP BY user_id)
    """
    print(duckdb.execute(query, {"log": log}).fetchall())


def bare_join(log, choices, *more_keys):
    import polars as pl

    joined = pl.scan_parquet(log).join(pl.scan_parquet(choices), on=["event_id", *more_keys])
    print(joined.sum().collect(engine="streaming"))


def predict_per_action(log):
    """Fit scikit-learn's logistic regression, then call `predict_proba` once per action."""
    import numpy as np
    import polars as pl
    from sklearn.linear_model import LogisticRegression

    log = pl.read_parquet(log)
    action, position = log["action"].to_numpy(), log["position"].to_numpy()
    features = log.select("^x.*$").to_numpy()
    design = np.hstack([features, np.eye(4)[position], np.eye(80)[action]])
    model = LogisticRegression(C=0.5).fit(design, log["reward"])
    total = 0
    for other in np.eye(80):
        design[:, -80:] = other
        total += model.predict_proba(design)[:, 1]
    print(total.mean() / 80)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
