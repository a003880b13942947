"""Open Bandit Pipeline's side of lab_speed.py, which runs it in obp's own environment."""

import json
import sys
import time

import numpy as np
from obp.policy import BernoulliTS, EpsilonGreedy, LinEpsilonGreedy
from obp.simulator import replay


def main(path: str, repeats: int) -> None:
    # obp 0.5.7 imports the module tqdm and calls it. No progress bar is to its advantage.
    replay.tqdm = lambda rows, total: rows
    feedback = dict(np.load(path))
    feedback["n_rounds"], width = feedback["context"].shape
    shape = {
        "n_actions": int(feedback["action"].max()) + 1,
        "len_list": int(feedback["position"].max()) + 1,
        "random_state": 0,
    }
    makers = [
        lambda: EpsilonGreedy(epsilon=0.1, **shape),
        lambda: BernoulliTS(**shape),
        lambda: LinEpsilonGreedy(dim=width, epsilon=0.1, **shape),
    ]
    print(json.dumps([min(seconds(feedback, make()) for _ in range(repeats)) for make in makers]))


def seconds(feedback: dict[str, object], policy: object) -> float:
    start = time.process_time()
    replay.run_bandit_replay(feedback, policy)
    return time.process_time() - start


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
