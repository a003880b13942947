"""Compare opelint's slate and pooled estimates with those of obp 0.5.7 and vw-estimators.

    benchmarks/rivals.sh RIVALS
    python -m benchmarks.slate_agreement RIVALS

The rivals run in their own environment. They give a slate's value per event and opelint gives it
per slot, so theirs is divided by the slots. obp enumerates its Plackett-Luce marginals, so the
cases of `independent` test ours too. The exit status is 1 if any estimate differs by over 1e-9.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.obp_agreement import TOLERANCE
from benchmarks.tables import long_form

EVENTS = 1_000
# Reward type, items, slots, and obp's model of clicks.
RANKINGS = (("binary", 6, 3, "cascade"), ("binary", 5, 2, None), ("continuous", 5, 4, None))


def draw(random, probabilities):
    """An action for each distribution on the last axis."""
    return (np.log(probabilities) + random.gumbel(size=probabilities.shape)).argmax(axis=-1)


def rankings(seed, kind, items, slots, click_model):
    """obp's own slates from a Plackett-Luce logger, with obp's own probabilities."""
    from obp import dataset, ope

    is_binary = kind == "binary"
    source = dataset.SyntheticSlateBanditDataset(
        n_unique_action=items,
        len_list=slots,
        dim_context=3,
        reward_type=kind,
        click_model=click_model,
        base_reward_function=(
            dataset.logistic_reward_function if is_binary else dataset.linear_reward_function
        ),
        behavior_policy_function=dataset.linear_behavior_policy_logit,
        random_state=seed,
    )
    feedback = source.obtain_batch_bandit_feedback(EVENTS, return_pscore_item_position=True)
    live = dataset.linear_behavior_policy_logit(feedback["context"], source.action_context, seed)
    new = live + 0.5 * np.random.default_rng(seed).normal(size=live.shape)
    whole, marginal, cascade = source.obtain_pscore_given_evaluation_policy_logit(
        feedback["action"], new, return_pscore_item_position=True
    )
    arrays = feedback | {
        "evaluation_policy_pscore": whole,
        "evaluation_policy_pscore_item_position": marginal,
        "evaluation_policy_pscore_cascade": cascade,
    }
    # For the other two, obp normalises each position alone, which is another estimator.
    estimators = {
        "independent": {"ips": ope.SlateIndependentIPS},
        "cascade": {"ips": ope.SlateRewardInteractionIPS},
        "whole": {"ips": ope.SlateStandardIPS, "snips": ope.SelfNormalizedSlateStandardIPS},
    }
    log = {key: feedback[key] for key in ("position", "action", "reward")}
    log["event_id"] = feedback["slate_id"]
    down_to = feedback["pscore_cascade"].reshape(-1, slots)
    step = down_to / np.column_stack([np.ones(EVENTS), down_to[:, :-1]])
    logged = {"propensity": feedback["pscore_item_position"], "step": step.ravel()}
    forms = {
        "the logger's scores": (log, {"new": new, "live": live}, {"logger": "live"}),
        "logged propensities": (log | logged, {"new": new}, {"conditional_propensity": "step"}),
    }
    for model, classes in estimators.items():
        values = {
            name: estimator(len_list=slots).estimate_policy_value(**arrays) / slots
            for name, estimator in classes.items()
        }
        for form, (columns, scores, options) in forms.items():
            yield (
                f"{model}, {slots} of {items}, {kind}, {form}",
                columns,
                long_form(scores, ("event_id", "action"), "score"),
                options | {"slates": model, "choose": ["softmax:1"]},
                values,
            )


def independent_slots(seed, items, slots):
    """vw-estimators' pseudoinverse, which is for a logger that draws each slot on its own."""
    from estimators.slates import pseudo_inverse

    random = np.random.default_rng(seed)
    live, new = random.dirichlet(np.full(items, 5), (2, slots))
    action, slot = draw(random, np.tile(live, (EVENTS, 1, 1))), np.arange(slots)
    reward = random.binomial(1, random.uniform(0, 0.4, live.shape)[slot, action])
    estimator = pseudo_inverse.Estimator()
    for slate, rewards in zip(action, reward, strict=True):
        estimator.add_example(list(live[slot, slate]), rewards.sum(), list(new[slot, slate]))
    event, position = np.indices(action.shape)
    log = {"event_id": event, "position": position, "action": action, "reward": reward}
    log["propensity"] = live[slot, action]
    return (
        f"additive, {slots} of {items}",
        {name: column.ravel() for name, column in log.items()},
        long_form({"new": new}, ("position", "action"), "probability"),
        {"slates": "additive"},
        {"ips": estimator.get() / slots},
    )


def pooled(seed, shares, is_first_fixed, items=8, segments=4):
    """obp's balanced IPS, whose mixture has each logger's share of the rows."""
    from obp import ope

    random, rows = np.random.default_rng(seed), 5 * EVENTS
    tables = random.dirichlet(np.full(items, 3), (len(shares) + 1, segments))
    new, loggers = tables[0], tables[1:]
    if is_first_fixed:
        loggers[0] = np.eye(items)[loggers[0].argmax(axis=1)]
    logger, segment = random.choice(len(shares), rows, p=shares), random.choice(segments, rows)
    with np.errstate(divide="ignore"):
        action = draw(random, loggers[logger, segment])
    reward = random.binomial(1, random.uniform(0, 0.4, new.shape)[segment, action])
    value = ope.MultiLoggersBalancedInverseProbabilityWeighting().estimate_policy_value(
        reward=reward,
        action=action,
        action_dist=new[segment, :, None],
        pscore_avg=np.bincount(logger) / rows @ loggers[:, segment, action],
    )
    names = [f"logger_{number}" for number in range(len(shares))]
    log = {"segment": segment, "action": action, "reward": reward}
    log |= {"propensity": loggers[logger, segment, action], "ranker": np.array(names)[logger]}
    policies = dict(zip(["new", *names], tables, strict=True))
    return (
        f"pooled, {len(shares)} loggers" + ", one deterministic" * is_first_fixed,
        log,
        long_form(policies, ("segment", "action"), "probability"),
        {"logger_column": "ranker"},
        {"ips": value},
    )


def cases():
    """Each case's name, log, table of policies, options for opelint, and the rival's values."""
    for seed, ranking in enumerate(RANKINGS):
        yield from rankings(seed, *ranking)
    yield independent_slots(0, items=4, slots=2)
    yield independent_slots(1, items=10, slots=5)
    yield pooled(0, [0.5, 0.3, 0.2], is_first_fixed=False)
    yield pooled(1, [0.9, 0.1], is_first_fixed=True)


def differences(saved: Path):
    """Each case's largest difference, and opelint's message if it refused the input."""
    import polars as pl

    import opelint

    for name, log, table, options, values in json.loads(saved.read_text()):
        try:
            report = opelint.check(pl.DataFrame(log), pl.DataFrame(table), **options)
        except opelint.OpelintError as error:
            yield name, np.nan, str(error).partition("\n")[0]
            continue
        estimates = report.to_dict()["policies"]["new"]["estimates"]
        ours = np.array([estimates[estimator]["estimate"] for estimator in values], dtype=float)
        yield name, np.abs(ours - list(values.values())).max(), ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("rivals", type=Path, help="the environment that rivals.sh made")
    parser.add_argument("--run-rivals", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.run_rivals:
        arguments.run_rivals.write_text(json.dumps(list(cases()), default=np.ndarray.tolist))
        return 0
    with TemporaryDirectory() as folder:
        saved, python = Path(folder) / "cases.json", arguments.rivals / "bin" / "python"
        command = [python, "-m", __spec__.name, arguments.rivals, "--run-rivals", saved]
        subprocess.run(command, check=True)
        results = list(differences(saved))
    for name, difference, refusal in results:
        print(f"{name:56} {refusal or f'largest difference {difference:.1e}'}")
    return 0 if all(difference <= TOLERANCE for _, difference, _ in results) else 1


if __name__ == "__main__":
    sys.exit(main())
