"""For every rule, inputs on which it fires and inputs on which it stays silent."""

import math
from dataclasses import dataclass, field

import numpy as np
import polars as pl

import opelint
from benchmarks import estimated, groups, kernel, periods
from tests.logs import (
    BETTER,
    CLICK_RATE,
    LOGGER,
    WORSE,
    policies,
    sound_log,
    spoil,
    with_events,
    with_times,
)
from tests.weighting.slates import LIVE, fixed_slate, score_table, slate_log

LOG, NEW = sound_log(), policies(new=BETTER)
P, REWARD, NUMBER = pl.col("propensity"), pl.col("reward"), pl.int_range(pl.len())
RANDOM = sound_log(20_000, logger=np.ones(6), seed=5)
TIMED = with_times(sound_log(20_000))
LONG_TAIL = sound_log(20_000, logger=0.8 ** np.arange(40))
SLOTS = LOG.with_columns(position=NUMBER % 3)
# The logger all but never takes the last action; row 7 is the exception.
RARE = spoil(spoil(sound_log(logger=LOGGER[:5]), "action", [7], 5), "propensity", [7], 2e-5)
LUCKY = spoil(RARE, "reward", [7], 1.0)
PRICES, BLURRED = kernel.price_log(), {"bandwidth": 0.1}
INSIDE, ON_EDGE = (kernel.price_table({"new": [1.2, 1.5, top]}) for top in (1.85, 2.0))


@dataclass
class Case:
    code: str
    about: str
    log: pl.DataFrame
    table: pl.DataFrame | None = field(default_factory=lambda: NEW)
    says: str | None = None
    """Words of the message; `None` if the rule must stay silent."""
    severity: str | None = None
    options: dict = field(default_factory=dict)


def revenue(sigma, rows=5_000):
    return sound_log(rows).with_columns(REWARD * np.random.default_rng(0).lognormal(0, sigma, rows))


def by_position(positions):
    return NEW.join(pl.DataFrame({"position": positions}), how="cross")


def one_assignment_per_user():
    users = sound_log(300).with_row_index("user_id")
    return pl.concat([users] * 40)


def own_actions():
    """Per event, the candidate's own choice and its probability."""
    choice = np.random.default_rng(1).choice(6, size=len(LOG), p=BETTER)
    return with_events(LOG).select("event_id", action=choice, probability=BETTER[choice])


def pareto_weights():
    propensity = np.random.default_rng(0).random(50_000) ** 0.85
    return sound_log(50_000).with_columns(propensity=propensity)


def with_distribution(last):
    probabilities = [0.25, 0.25, 0.25, 0.25 - last, last, 0.0]
    log = sound_log(logger=probabilities)
    return log.with_columns(
        available_actions=pl.lit(list(range(6))), logging_distribution=pl.lit(probabilities)
    )


def near_tie():
    """Two different mixtures that have the same mean reward on `LOG`."""
    rate = LOG.group_by("action").agg(REWARD.mean()).sort("action")["reward"]
    share = (rate[3] - rate[0]) / (rate[4] - rate[0])
    return policies(one=[0, 0, 0, 1], other=[1 - share, 0, 0, 0, share])


def predictions(values):
    return {"predictions": pl.DataFrame({"action": range(6), "prediction": values})}


def clicked_sessions():
    log = sound_log(20_000).with_columns(user_id=NUMBER // 4)
    return log.filter(REWARD.max().over("user_id") > 0)


def down_sampled():
    return sound_log(60_000).filter((REWARD > 0) | (NUMBER % 5 == 0))


def with_feature(values):
    noise = np.random.default_rng(1).normal(size=len(LOG))
    return {"log": LOG.with_columns(signal=values + 0.1 * noise), "options": {"features": "signal"}}


def by_branch():
    explores = np.random.default_rng(1).random(len(LOG)) < 0.3
    action = sound_log(logger=np.ones(6))["action"] * pl.Series(explores)
    return LOG.with_columns(action=action, propensity=np.where(explores, 0.05, 0.7))


SLATE_LOG, RANKING = slate_log(5_000), fixed_slate(0, 1, 2)
COPIED = SLATE_LOG.with_columns(REWARD.first().over("event_id"))
SCORES, SOFTMAX = score_table(live=LIVE, new=LIVE / 2), {"logger": "live", "choose": "softmax:1"}


def two_loggers(*explored):
    """The action does not matter, and the first country is the richer."""
    random = np.random.default_rng(3)
    country = random.integers(2, size=30_000)
    explores = random.random(len(country)) < np.take(explored, country)
    return pl.DataFrame(
        {
            "logger": np.where(explores, "uniform", "live"),
            "action": np.where(explores, random.integers(3, size=len(country)), 0),
            "reward": random.random(len(country)) < np.take([0.3, 0.05], country),
        }
    )


def over_time(world):
    log, candidate = world(periods.World(np.random.default_rng(1), 60_000, 14))
    return log, pl.DataFrame({"action": range(periods.ACTIONS), "new": candidate})


def unlogged(logger):
    return estimated.world(0, logger, rows=5_000)[:2]


def mislogged():
    log, candidate = estimated.confounded(0, gamma=1.01)
    return log.with_columns(propensity=0.5), candidate


ESTIMATED = {"estimate_propensities": True, "features": "x*,segment"}
POOLED = pl.DataFrame({"action": [0, 1, 2], "live": [1.0, 0, 0], "new": [0.0, 0.5, 0.5]})
POOLING = {"logger_column": "logger"}

CASES = [
    Case("LOG015", "none", SLATE_LOG.drop("propensity"), RANKING, says="if 'step' holds them"),
    Case("LOG015", "a logger", SLATE_LOG.drop("propensity"), SCORES, options=SOFTMAX),
    Case("LOG016", "by rules", *unlogged("rules"), says="above 0.99", options=ESTIMATED),
    Case("LOG016", "by chance", *unlogged("softmax"), options=ESTIMATED),
    Case("LOG017", "curved", *unlogged("best curved score"), says="forest", options=ESTIMATED),
    Case("LOG017", "straight", *unlogged("softmax"), options=ESTIMATED),
    Case(
        "OVL008",
        "the mean propensity",
        *mislogged(),
        says="move the mean of",
        severity="warning",
        options={"features": "x*"},
    ),
    Case("OVL008", "estimated", *unlogged("softmax"), options=ESTIMATED),
    *(
        Case(code, world.__name__, *over_time(world), says=says)
        for code, world, says in (
            ("TIM001", periods.shipped, "only since"),
            ("TIM002", periods.novelty, "went from"),
            ("TIM003", periods.scatter, "as much as chance"),
            ("TIM004", periods.sooner, "seems to lack"),
        )
    ),
    *(Case(f"TIM00{number}", "steady", *over_time(periods.steady)) for number in range(1, 5)),
    Case(
        "LOG012",
        "another temperature",
        SLATE_LOG,
        SCORES,
        says="differs from",
        options=SOFTMAX | {"choose": "softmax:2"},
    ),
    Case(
        "LOG012",
        "another rule",
        SLATE_LOG,
        SCORES,
        says="could not have",
        options={"logger": "live"},
    ),
    Case(
        "LOG014",
        "shares by country",
        two_loggers(0.3, 0.05),
        POOLED,
        says="shares",
        options=POOLING,
    ),
    Case("LOG014", "equal shares", two_loggers(0.2, 0.2), POOLED, options=POOLING),
    Case("LOG012", "its marginals", SLATE_LOG, SCORES, options=SOFTMAX),
    Case("LOG012", "its steps", SLATE_LOG.with_columns(propensity="step"), SCORES, options=SOFTMAX),
    Case(
        "LOG013",
        "steps",
        SLATE_LOG.with_columns(propensity="step"),
        RANKING,
        says="--conditional-propensity",
    ),
    Case("LOG013", "branches", by_branch(), says="Log 0.75 wherever"),
    Case("LOG013", "marginals", SLATE_LOG, RANKING),
    Case("POL007", "one item in all slots", SLATE_LOG, fixed_slate(0, 0, 0), says="3 times"),
    Case("POL007", "no positions", SLATE_LOG, says="1.2 times"),
    Case("POL007", "a ranking", SLATE_LOG, RANKING),
    Case(
        "OVL006",
        "users stop at a click",
        slate_log(user="stops"),
        RANKING,
        says="may be off by",
        options={"slates": "independent"},
    ),
    Case("OVL006", "users look at every slot", SLATE_LOG, RANKING),
    Case("OVL010", "a price at the top", PRICES, ON_EDGE, says="outside the", options=BLURRED),
    Case("OVL010", "prices inside", PRICES, INSIDE, options=BLURRED),
    Case("LOG001", "densities", PRICES, INSIDE, says="give --bandwidth"),
    Case("LOG001", "densities, declared", PRICES, INSIDE, options=BLURRED),
    Case("OVL007", "slot by slot", COPIED, RANKING, says="same in all slots"),
    Case("OVL007", "whole slates", COPIED, SCORES, options=SOFTMAX),
    Case(
        "DEC004",
        "more of what is bad",
        LOG.with_columns(bad=REWARD),
        says="raises 'bad'",
        options={"guardrail": "-bad"},
    ),
    Case(
        "DEC004",
        "within the margin",
        LOG.with_columns(bad=REWARD),
        options={"guardrail": "-bad:200%"},
    ),
    Case("LOG011", "only sessions with a click", clicked_sessions(), says="every 'user_id' has"),
    Case("LOG011", "and without their ids", clicked_sessions().drop("user_id"), says="At most 6"),
    Case(
        "LOG011",
        "a made-up pattern",
        LOG.with_columns(reward=(NUMBER % 7 == 0) | (NUMBER % 11 == 0)),
    ),
    Case("LOG011", "down-sampled", down_sampled(), says="--row-weight"),
    Case("LOG011", "declared", down_sampled().with_columns(row_weight=5 - 4 * REWARD)),
    Case(
        "LOG011",
        "asked until they convert",
        LOG.with_columns(user_id=REWARD.shift(fill_value=0).cum_sum()),
    ),
    Case("LOG011", "all sessions", sound_log(20_000).with_columns(user_id=NUMBER // 4)),
    Case("EST008", "the outcome", **with_feature(5 * REWARD), says="without the action"),
    Case(
        "EST008",
        "the item's appeal",
        **with_feature(pl.lit(pl.Series(CLICK_RATE[LOG["action"]] * 10))),
        says="depend on the logged action",
    ),
    Case("EST008", "noise", **with_feature(pl.lit(0))),
    Case(
        "OVL005",
        "a crawler",
        LOG.with_columns(
            user_id=pl.format("u{}", pl.when(NUMBER % 5 > 0).then(NUMBER).otherwise(0))
        ),
        says="'u0', has 20% of the rows",
    ),
    Case(
        "OVL005",
        "a lesser crawler",
        LOG.with_columns(user_id=pl.when(NUMBER % 10 > 0).then(NUMBER).otherwise(0)),
        says="has 10% of the rows",
        severity="warning",
    ),
    Case("LOG001", "zero", spoil(LOG, "propensity", [3, 9], 0.0), says="rows 3 (0) and 9 (0)"),
    Case("LOG001", "empty", spoil(LOG, "propensity", [3], None), says="row 3 (empty)"),
    Case("LOG001", "infinite", spoil(LOG, "propensity", [3], math.inf), says="row 3 (inf)"),
    Case("LOG001", "percentages", LOG.with_columns(P * 100), says="percentages"),
    Case("LOG001", "log-probabilities", LOG.with_columns(P.log()), says="log-probabilities"),
    Case("LOG001", "densities", LOG.with_columns(P * 4), says="densities"),
    Case("LOG001", "a propensity of one", spoil(LOG, "propensity", [3], 1.0)),
    Case(
        "LOG002",
        "rewards left empty by a join",
        LOG.with_columns(REWARD.replace(0, None)),
        says="--missing-reward 0",
        severity="error",
    ),
    Case(
        "LOG002", "filled", LOG.with_columns(REWARD.replace(0, None)), options={"missing_reward": 0}
    ),
    Case(
        "LOG002",
        "unreadable is not filled",
        spoil(LOG.cast(pl.String), "reward", range(9), "yes please"),
        says="not a number",
        options={"missing_reward": 0},
    ),
    Case(
        "LOG002",
        "one harmless row",
        spoil(LOG, "action", [1], None),
        says="row 1",
        severity="warning",
    ),
    Case(
        "LOG002", "one heavy row", spoil(RARE, "reward", [7], None), says="row 7", severity="error"
    ),
    Case("LOG002", "position", spoil(SLOTS, "position", range(99), None), says="'position'"),
    Case("LOG002", "row weight", LOG.with_columns(row_weight=NUMBER % 9), says="not above 0"),
    Case("LOG002", "anonymous users", LOG.with_columns(user_id=pl.lit(None, pl.String))),
    Case(
        "LOG003",
        "propensities of 1 as a placeholder",
        LOG.with_columns(propensity=1),
        says="placeholder",
    ),
    Case(
        "LOG003",
        "a tenth of them",
        spoil(LOG, "propensity", range(500), 1.0),
        says="placeholder",
        severity="warning",
    ),
    Case(
        "LOG004",
        "a per-event candidate that has seen the log",
        with_events(LOG),
        with_events(LOG).select("event_id", "action"),
        says="as if it had seen it",
    ),
    Case(
        "LOG006",
        "events as the unit",
        pl.concat([with_events(LOG)] * 2),
        says="join",
        options={"cluster": "event_id"},
    ),
    Case("LOG003", "sound", LOG),
    Case(
        "LOG004",
        "a Thompson sampler logged as 1/K",
        LOG.with_columns(propensity=1 / 6),
        says="Thompson",
    ),
    Case("LOG004", "without candidates", LOG.with_columns(propensity=1 / 6), None, says="1/6"),
    Case("LOG004", "scores given as propensities", LOG.with_columns(P * 0.3), says="scores"),
    Case("LOG004", "scaled", LOG.with_columns(P * 0.8), says="scaled"),
    Case("LOG004", "overridden", spoil(LOG, "action", range(0, 5_000, 5), 5), says="Action 5"),
    Case(
        "LOG004",
        "the candidate's probability of its own action",
        with_events(LOG),
        own_actions().drop("action"),
        says="its own action instead of the logged one",
    ),
    Case(
        "LOG004",
        "down-sampled and wrong",
        LOG.with_columns(P * 0.6, row_weight=2 - REWARD),
        says="scaled",
    ),
    Case(
        "LOG004",
        "1/34 saved as 0.0294",
        sound_log(200_000, np.ones(34)).with_columns(propensity=0.0294),
        policies(new=np.ones(34) / 34),
    ),
    Case("LOG004", "users who keep one assignment", one_assignment_per_user()),
    Case(
        "LOG004",
        "a catalogue larger than the log",
        sound_log(logger=np.ones(100_000)),
        None,
        options={"uniform": True},
    ),
    Case("LOG004", "one very heavy row", RARE),
    Case("LOG004", "a broken candidate is no witness", LOG, policies(new=2 * BETTER)),
    Case("LOG005", "rounded", LOG.with_columns(P.round(2)), says="rounded"),
    Case("LOG005", "floored", LONG_TAIL.with_columns(P.clip(0.01)), says="floored at 0.01"),
    Case(
        "LOG005",
        "a uniform choice among an event's few actions",
        sound_log(logger=np.ones(30)).with_columns(propensity=1 / 3),
    ),
    Case(
        "LOG002",
        "a few rows that stand for many",
        spoil(spoil(LOG.with_columns(row_weight=1), "row_weight", [1], 2_000), "reward", [1], None),
        says="row 1",
        severity="error",
    ),
    Case(
        "LOG008",
        "revenue copied to three slots",
        pl.concat([revenue(2.5)] * 3),
        says="Cap the",
        severity="warning",
    ),
    Case(
        "OVL004",
        "some rows do not tell",
        spoil(with_distribution(0.1), "logging_distribution", range(500), None).with_columns(
            pl.when(pl.col("logging_distribution").is_not_null())
            .then("available_actions")
            .alias("available_actions")
        ),
        policies(new=[0.2] * 5),
    ),
    Case(
        "POL004",
        "rows without an event id",
        spoil(with_events(LOG), "event_id", [1, 2], None),
        spoil(with_events(LOG).slice(1).select("event_id", "action"), "event_id", [1], None),
        says="2 of 5,000",
    ),
    Case(
        "POL002",
        "one key saved more finely",
        SLOTS,
        pl.concat(
            [
                policies(new=[0.33] * 3).with_columns(position=0),
                by_position([1, 2])
                .with_columns(probability=pl.lit(0.166667, pl.Float64))
                .cast({"position": pl.Int32}),
            ],
            how="diagonal_relaxed",
        ),
    ),
    Case("LOG005", "epsilon-greedy", sound_log(logger=[0.75, *[0.05] * 5])),
    Case("LOG005", "three digits", LONG_TAIL.with_columns(P.round_sig_figs(3))),
    Case(
        "LOG006",
        "events repeated by a join",
        pl.concat([with_events(LOG), with_events(LOG).filter(REWARD > 0)]),
        says="join",
        severity="error",
    ),
    Case(
        "LOG006",
        "one harmless repeat",
        spoil(with_events(LOG), "event_id", [2], 100),
        says="row 2 (100)",
        severity="warning",
    ),
    Case("LOG006", "slots of one impression", SLOTS.with_columns(event_id=NUMBER // 3)),
    Case("LOG006", "no event id", spoil(with_events(LOG), "event_id", range(999), None)),
    Case(
        "LOG006",
        "007 is not 7",
        spoil(
            spoil(with_events(LOG).cast({"event_id": pl.String}), "event_id", [1], "007"),
            "event_id",
            [2],
            "7",
        ),
    ),
    Case("LOG007", "few", LOG.head(200), says="of 200 rows", severity="warning"),
    Case("LOG007", "none", LOG.with_columns(reward=0), says="Every reward", severity="error"),
    Case("LOG007", "enough", LOG),
    Case("LOG008", "heavy", revenue(2.5), says="Cap the rewards", severity="warning"),
    Case("LOG008", "hopeless", revenue(5), says="Cap the rewards", severity="error"),
    Case("LOG008", "capped", revenue(2.5).with_columns(REWARD.clip(0, 50))),
    Case("LOG008", "ordinary revenue", revenue(1)),
    Case("LOG009", "trend", TIMED.with_columns(REWARD * (1 + NUMBER / pl.len())), says="trends"),
    Case(
        "LOG009", "late rewards", spoil(TIMED, "reward", range(19_500, 20_001), 0.0), says="await"
    ),
    Case(
        "LOG009", "daily cycle", TIMED.with_columns(REWARD * (pl.col("timestamp").dt.hour() < 18))
    ),
    Case(
        "LOG010",
        "overridden",
        spoil(LOG.with_columns(served_action="action"), "served_action", range(99), 9),
        says="98 of 5,000",
        severity="error",
    ),
    Case(
        "LOG010",
        "once",
        spoil(LOG.with_columns(served_action="action"), "served_action", [1], 9),
        says="row 1",
        severity="warning",
    ),
    Case(
        "LOG010",
        "other spelling",
        LOG.with_columns(served_action=pl.col("action").cast(float).cast(str)),
    ),
    Case(
        "POL001",
        "scores given as probabilities",
        LOG,
        policies(new=[2.5, -1, 0.3, 0, 0, 4]),
        says="scores",
    ),
    Case("POL001", "empty", LOG, spoil(NEW, "probability", [2], None), says="row 2"),
    Case("POL001", "no action", LOG, spoil(NEW, "action", [2], None), says="action is missing"),
    Case("POL001", "zero and one", LOG, policies(new=[1, 0])),
    Case("POL002", "scores between 0 and 1", LOG, policies(new=CLICK_RATE), says="scores"),
    Case("POL002", "just off", LOG, policies(new=[0.5, 0.49]), says="0.99"),
    Case(
        "POL002",
        "its own action",
        with_events(LOG),
        own_actions(),
        says="own action instead of the logged one",
    ),
    Case("POL002", "rounded thirds", LOG, policies(new=[0.33, 0.33, 0.33])),
    Case("POL003", "repeated", LOG, pl.concat([NEW, NEW.head(1)]), says="row 7 repeats action 0"),
    Case(
        "POL003",
        "a key that the log lacks",
        LOG,
        NEW.join(pl.DataFrame({"country": ["de", "fr"]}), how="cross"),
        says="'country'",
    ),
    Case("POL003", "once per key", SLOTS, by_position([0, 1, 2])),
    Case(
        "POL004",
        "positions from 0 and from 1",
        SLOTS,
        by_position([1, 2, 3]),
        says="'position' looks off by one",
    ),
    Case(
        "POL004",
        "actions from 0 and from 1",
        LOG,
        NEW.with_columns(pl.col("action") + 1),
        says="'action' looks off by one",
    ),
    Case(
        "POL004",
        "rows from 0",
        LOG,
        LOG.select(row=NUMBER, action=NUMBER % 6),
        says="'row' looks off by one",
    ),
    Case("POL004", "a position left out", SLOTS, by_position([0, 1]), says="row 3 (position 2)"),
    Case("POL004", "a spare position", SLOTS, by_position([0, 1, 2, 3])),
    Case("POL005", "twins", LOG, policies(new=BETTER, copy=BETTER), says="as 'new' does"),
    Case("POL005", "near twins", LOG, policies(new=BETTER, near=0.99 * BETTER + 0.01 * LOGGER)),
    Case("POL006", "the same rows", TIMED, opelint.derive(TIMED, policy="greedy"), says="overlaps"),
    Case(
        "POL006",
        "its last few rows",
        TIMED.tail(10_003),
        opelint.derive(TIMED.head(10_000), policy="greedy"),
        says="overlaps",
    ),
    Case(
        "POL006",
        "the same untimed file",
        LOG,
        opelint.derive(LOG, policy="greedy"),
        says="overlaps",
    ),
    Case(
        "POL006",
        "later rows",
        TIMED.tail(10_000),
        opelint.derive(TIMED.head(10_000), policy="greedy"),
    ),
    Case(
        "POL006",
        "another log of the same week",
        TIMED,
        opelint.derive(with_times(RANDOM), policy="greedy"),
    ),
    Case(
        "POL006",
        "the same events, shuffled",
        with_events(LOG).reverse(),
        opelint.derive(with_events(LOG).slice(1), policy="greedy"),
        says="overlaps",
    ),
    Case(
        "POL006",
        "another log that numbers its events alike",
        with_events(LOG),
        opelint.derive(with_events(sound_log(seed=1)), policy="greedy"),
    ),
    Case("OVL001", "one row decides", RARE, says="Row 7 (propensity 0.00002)"),
    Case("OVL001", "sound", LOG),
    Case("OVL002", "one heavy row", spoil(RARE, "propensity", [7], 1.5e-4), says="Row 7"),
    Case("OVL002", "a Pareto tail", pareto_weights(), says="Pareto shape"),
    Case("OVL002", "a few tied weights", LOG),
    Case("OVL003", "rare clicks", sound_log(click_rate=[0.002]), says="expected reward events"),
    Case("OVL003", "sound", LOG),
    Case("OVL004", "an action never shown", sound_log(logger=LOGGER[:4]), says="actions 4 and 5"),
    Case(
        "OVL004",
        "too large propensities",
        LOG.with_columns(P * 2),
        says="scores given as probabilities",
    ),
    Case("OVL004", "counted exactly", with_distribution(0.1), says="10% of its probability"),
    Case(
        "OVL004",
        "possible though never drawn",
        with_distribution(1e-9),
        policies(new=[0.3, 0.3, 0.2, 0.1, 0.1]),
    ),
    Case("OVL004", "sound", LOG),
    Case(
        "OVL005",
        "ten users",
        LOG.with_columns(user_id=NUMBER % 10),
        says="independent units is 10 ",
    ),
    Case(
        "OVL005",
        "one id for everyone unknown",
        sound_log(40_000).with_columns(user_id=NUMBER.clip(20_000)),
        says="placeholder",
    ),
    Case("OVL005", "a hundred users", LOG.with_columns(user_id=NUMBER % 100)),
    Case("EST001", "a lucky heavy row", LUCKY, says="Switch-DR runs"),
    Case("EST001", "sound", LOG),
    Case("EST002", "a lucky heavy row", LUCKY, says="correction"),
    Case("EST002", "sound", LOG),
    Case("EST003", "backwards", LOG, says="AUC", options=predictions(CLICK_RATE[::-1])),
    Case("EST003", "miscalibrated", LOG, says="R²", options=predictions(4 * CLICK_RATE)),
    Case("EST003", "useless for revenue", revenue(1), says="R²", options=predictions([1.0] * 6)),
    Case("EST003", "true", LOG, options=predictions(CLICK_RATE)),
    Case(
        "EST004",
        "no click among the matches",
        sound_log(click_rate=[0.1, 0]),
        policies(new=[0, 1]),
        says="IPS and SNIPS",
    ),
    Case("EST004", "sound", LOG),
    Case("EST005", "above every reward", spoil(LUCKY, "propensity", [7], 1e-6), says="IPS is"),
    Case("EST005", "sound", LOG),
    Case(
        "EST006",
        "weights that are 1.5% low",
        sound_log(100_000).with_columns(P * 1.015, REWARD + 5),
        says="IPS",
    ),
    Case("EST006", "noise", LOG.with_columns(REWARD + 5)),
    Case(
        "EST007",
        "another world",
        LOG.with_columns(REWARD * 2),
        says="this log gives",
        options={"oracle": RANDOM},
    ),
    Case(
        "EST007",
        "the same world",
        sound_log(50_000),
        policies(new=0.5 * BETTER + 0.5 * LOGGER),
        options={"oracle": RANDOM.head(3_000)},
    ),
    Case("DEC001", "a near tie", LOG, near_tie(), says="wins only"),
    Case("DEC001", "a clear leader", LOG, policies(new=BETTER, old=WORSE)),
    Case("DEC002", "worse", LOG, policies(old=WORSE), says="It lowers"),
    Case("DEC002", "better", LOG),
    Case(
        "DEC003",
        "harm",
        pl.concat(
            [
                sound_log(20_000).with_columns(shop=1),
                sound_log(click_rate=[0.3, 0.2, 0, 0, 0, 0]).with_columns(shop=2),
            ]
        ),
        says="'2'",
        options={"by": "shop"},
    ),
    *(
        Case("OVL009", about, *world[:2], says=says, options=world.options)
        for about, world, says in (
            ("unlike actions", groups.world(0, spread=0.5), "biases its value"),
            ("alike actions", groups.world(0), None),
        )
    ),
    Case("DEC003", "no harm", LOG.with_columns(shop=NUMBER % 2), options={"by": "shop"}),
]
