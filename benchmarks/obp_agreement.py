"""Compare opelint's estimates with those of obp 0.5.7 on obp's synthetic data.

    benchmarks/rivals.sh RIVALS
    python benchmarks/obp_agreement.py RIVALS

obp runs in its own environment, and both tools get the same arrays and the same predictions.
The exit status is 1 if any estimate differs by more than 1e-9.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

TOLERANCE = 1e-9
TAU, SHRINKAGE = 10.0, 100.0
# Reward type, rounds, actions, positions, and how sharply the logger prefers some actions.
CASES = {
    "clicks": ("binary", 5_000, 10, 1, 1.0),
    "clicks, heavy weights": ("binary", 20_000, 40, 1, -8.0),
    "clicks, 3 positions": ("binary", 5_000, 10, 3, 3.0),
    "continuous": ("continuous", 5_000, 10, 1, -2.0),
}
POLICIES = ("uniform", "softmax", "greedy")


def run_obp(folder: Path) -> None:
    """Save each case's arrays, and obp's estimates from them."""
    from obp import ope
    from obp.dataset import SyntheticBanditDataset, linear_reward_function, logistic_reward_function
    from sklearn.linear_model import LogisticRegression, Ridge

    estimators = [
        ope.InverseProbabilityWeighting(estimator_name="ips"),
        ope.SelfNormalizedInverseProbabilityWeighting(estimator_name="snips"),
        ope.DirectMethod(estimator_name="dm"),
        ope.DoublyRobust(estimator_name="dr"),
        ope.SelfNormalizedDoublyRobust(estimator_name="sndr"),
        ope.SwitchDoublyRobust(lambda_=TAU, estimator_name="switch_dr"),
        ope.DoublyRobustWithShrinkage(lambda_=SHRINKAGE, estimator_name="dr_os"),
    ]
    for seed, (kind, rounds, actions, positions, beta) in enumerate(CASES.values()):
        is_binary = kind == "binary"
        dataset = SyntheticBanditDataset(
            n_actions=actions,
            dim_context=5,
            reward_type=kind,
            reward_function=logistic_reward_function if is_binary else linear_reward_function,
            beta=beta,
            random_state=seed,
        )
        feedback = dataset.obtain_batch_bandit_feedback(rounds)
        # obp's generator has one position, so further ones are dealt at random.
        feedback["position"] = np.random.default_rng(seed).integers(positions, size=rounds)
        log = {key: feedback[key] for key in ("context", "action", "reward", "pscore", "position")}
        model = ope.RegressionModel(
            LogisticRegression() if is_binary else Ridge(), n_actions=actions, len_list=positions
        )
        predictions = model.fit_predict(**log, n_folds=3, random_state=seed)
        scores = feedback["expected_reward"][:, :, np.newaxis] * (1 + np.arange(positions))
        weights = (np.ones_like(scores), np.exp(scores), scores == scores.max(1, keepdims=True))
        dists = {n: w / w.sum(1, keepdims=True) for n, w in zip(POLICIES, weights, strict=True)}
        evaluation = ope.OffPolicyEvaluation(feedback, estimators)
        values = {n: evaluation.estimate_policy_values(d, predictions) for n, d in dists.items()}
        np.savez(folder / f"{seed}.npz", predictions=predictions, **log, **dists)
        (folder / f"{seed}.json").write_text(json.dumps(values))


def largest_differences(folder: Path) -> dict[str, float]:
    import opelint

    largest = {}
    for seed, case in enumerate(CASES):
        arrays = dict(np.load(folder / f"{seed}.npz"))
        report = opelint.from_obp(
            arrays,
            {name: arrays[name] for name in POLICIES},
            estimated_rewards_by_reg_model=arrays["predictions"],
            tau=TAU,
            shrinkage=SHRINKAGE,
        )
        ours = report.to_dict()["policies"]
        differences = [
            ours[policy]["estimates"][estimator]["estimate"] - value
            for policy, values in json.loads((folder / f"{seed}.json").read_text()).items()
            for estimator, value in values.items()
        ]
        largest[f"{case} ({len(differences)} estimates)"] = float(np.abs(differences).max())
    return largest


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("rivals", type=Path, help="the environment that rivals.sh made")
    parser.add_argument("--run-obp", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.run_obp:
        run_obp(arguments.run_obp)
        return 0
    with TemporaryDirectory() as folder:
        python = arguments.rivals / "bin" / "python"
        subprocess.run([python, __file__, arguments.rivals, "--run-obp", folder], check=True)
        largest = largest_differences(Path(folder))
    for case, difference in largest.items():
        print(f"{case:40} largest difference {difference:.1e}")
    return 0 if all(difference <= TOLERANCE for difference in largest.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
