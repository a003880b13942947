"""Compare opelint's reading of Vowpal Wabbit files with that of vw itself.

    python -m venv /tmp/vw && /tmp/vw/bin/pip install vowpalwabbit==9.11.9
    python -m benchmarks.vw_agreement /tmp/vw/bin/python

With `--epsilon 1`, vw's average loss is minus the IPS of the uniform policy. For each spelling,
opelint must give the same, or refuse by the format's name. The exit status is 1 if it does neither.
"""

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

import opelint

TOLERANCE = 1e-5
"""vw computes in single precision, and prints six decimals."""
LOGGER = (0.5, 0.3, 0.2)
EVENTS = [(a, (a * n) % 3 - 1.5, LOGGER[a - 1]) for n, a in enumerate([1, 2, 1, 3, 2] * 8)]
"""Action, cost and probability."""
OVER_ALL = pl.DataFrame({"policy": "all", "action": [1, 2, 3], "probability": 1 / 3})
CB, ADF = "--cb_explore 3 --cb_type ips", "--cb_explore_adf"
JSON, DSJSON = f"{ADF} --json", f"{ADF} --dsjson"


def one_line(line: str) -> str:
    return "".join(
        line.format(a=a, c=c, p=p, other=a % 3 + 1, third=(a + 1) % 3 + 1, zero=a - 1) + "\n"
        for a, c, p in EVENTS
    )


def multi_line(label: str = "0:{c}:{p} ", shared: str = "shared | u\n", first: bool = False) -> str:
    text = ""
    for a, c, p in EVENTS:
        order = sorted((1, 2, 3), key=lambda action: first and action != a)
        lines = (f"{label.format(a=a, c=c, p=p) * (each == a)}|x f{each}\n" for each in order)
        text += shared + "".join(lines) + "\n"
    return text


def dsjson(change: Callable[[dict[str, Any]], dict[str, Any]] = lambda _: {}) -> str:
    """A change to None removes the key."""
    text = ""
    for a, c, p in EVENTS:
        order = sorted((1, 2, 3), key=lambda action: action != a)
        event = {"_label_cost": c, "_label_probability": p, "_label_Action": a}
        event |= {"_labelIndex": a - 1, "a": order, "c": {"_multi": [{"f": n} for n in (1, 2, 3)]}}
        event |= {"p": [LOGGER[each - 1] for each in order]}
        event |= change(event)
        text += json.dumps({key: value for key, value in event.items() if value is not None}) + "\n"
    return text


def plain_json(label: Callable[[float, float], Any]) -> str:
    return "".join(
        json.dumps(
            {"_multi": [{"f": n} | ({"_label": label(c, p)} if n == a else {}) for n in (1, 2, 3)]}
        )
        + "\n"
        for a, c, p in EVENTS
    )


SPELLINGS = {
    "cb": (CB, one_line("{a}:{c}:{p} | f")),
    "cb, exponents": (CB, one_line("{a}:{c:e}:{p:e} |x f:2")),
    "cb, tag": (CB, one_line("{a}:{c}:{p} 7| f")),
    "cb, quoted tag": (CB, one_line("{a}:{c}:{p} 'tag | f")),
    "cb, CRLF": (CB, one_line("{a}:{c}:{p} | f\r")),
    "cb, blank lines": (CB, one_line("{a}:{c}:{p} | f\n")),
    "cb, unlabelled lines": (CB, one_line("| g\n{a}:{c}:{p} | f")),
    "cb, all actions listed": (CB, one_line("{other} {a}:{c}:{p} {third} | f")),
    "cb, two actions listed": (CB, one_line("{other} {a}:{c}:{p} | f")),
    "cb, from 0": (CB, one_line("{zero}:{c}:{p} | f")),
    "cb, named actions": (CB, one_line("arm{a}:{c}:{p} | f")),
    "cb, label touches the bar": (CB, one_line("{a}:{c}:{p}| f")),
    "cb, tab": (CB, one_line("{a}:{c}:{p}\t| f")),
    "cb, --eval": ("--cb 3 --eval", one_line("1 {a}:{c}:{p} | f")),
    "adf": (ADF, multi_line()),
    "adf, no shared line": (ADF, multi_line(shared="")),
    "adf, no shared line, numbered": (ADF, multi_line("{a}:{c}:{p} ", shared="")),
    "adf, any number": (ADF, multi_line("9:{c}:{p} ")),
    "adf, tags": (ADF, multi_line("0:{c}:{p} tag", "shared 12| u\n")),
    "adf, CRLF": (ADF, multi_line().replace("\n", "\r\n")),
    "adf, no last blank line": (ADF, multi_line().rstrip()),
    "adf, unlabelled events": (ADF, multi_line("") + multi_line()),
    "adf, chosen line first": (ADF, multi_line(first=True)),
    "adf, first, equal lines": (ADF, multi_line(first=True).replace("f3", "f2")),
    "adf, named action": (ADF, multi_line("arm:{c}:{p} ")),
    "adf, shared touches the bar": (ADF, multi_line(shared="shared|s u\n")),
    "adf, shared alone": (ADF, multi_line(shared="shared\n")),
    "json, text label": (JSON, plain_json(lambda c, p: f"0:{c}:{p}")),
    "json, object label": (
        JSON,
        plain_json(lambda c, p: {"Action": 1, "Cost": c, "Probability": p}),
    ),
    "json, _labelIndex": (JSON, dsjson(lambda e: {"a": None, "p": None, "c": None} | e["c"])),
    "dsjson": (DSJSON, dsjson()),
    "dsjson, a from 0": (DSJSON, dsjson(lambda e: {"a": [a - 1 for a in e["a"]]})),
    "dsjson, a in order": (DSJSON, dsjson(lambda _: {"a": [1, 2, 3], "p": LOGGER})),
    "dsjson, no _label_Action": (DSJSON, dsjson(lambda _: {"_label_Action": None})),
    "dsjson, _multi ranked": (DSJSON, dsjson(lambda _: {"_labelIndex": 0})),
    "dsjson, wrong _labelIndex": (DSJSON, dsjson(lambda _: {"_labelIndex": 2})),
    "dsjson, p out of order": (DSJSON, dsjson(lambda _: {"p": LOGGER})),
    "dsjson, top two": (DSJSON, dsjson(lambda e: {"a": e["a"][:2], "p": e["p"][:2]})),
    "dsjson, _skipLearn": (DSJSON, dsjson(lambda e: {"_skipLearn": e["a"][0] == 2})),
    "dsjson, pdrop": (DSJSON, dsjson(lambda e: {"pdrop": 0.5 * (e["_label_cost"] > -1)})),
    "dsjson, checkpoints": (DSJSON, '[{"checkpoint": 1}]\n' + dsjson()),
    "ccb": ("--ccb_explore_adf", "ccb shared | u\nccb action | f\nccb slot 0:1:1 | s\n\n"),
    "continuous": (
        "--cats 4 --min_value 0 --max_value 4 --bandwidth 1",
        one_line("ca {a}:{c}:{p} | f"),
    ),
}


def ours(name: str, folder: Path) -> float | str:
    """The IPS, or the refusal. The file's name gives no hint of its format."""
    path = folder / "log.txt"
    path.write_bytes(SPELLINGS[name][1].encode())
    # vw's explorer also takes actions that the label does not list, which --uniform does not.
    policy = OVER_ALL if name == "cb, two actions listed" else None
    try:
        report = opelint.check(path, policy, uniform=policy is None, resamples=50).to_dict()
    except opelint.OpelintError as error:
        return str(error)
    return float(next(iter(report["policies"].values()))["estimates"]["ips"]["estimate"])


def theirs(python: str, mode: str, path: Path) -> float:
    explore = ["--epsilon", "1"] if "explore" in mode else []
    command = [python, "-m", "vowpalwabbit", *mode.split(), *explore, "-d", str(path)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    found = re.search(r"average loss = (-?[\d.]+)", done.stdout + done.stderr)
    return -float(found[1]) if found else float("nan")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="a Python that has the vowpalwabbit package")
    python, failures = parser.parse_args().python, 0
    with TemporaryDirectory() as folder:
        for name, (mode, _) in SPELLINGS.items():
            own, other = ours(name, Path(folder)), theirs(python, mode, Path(folder, "log.txt"))
            if isinstance(own, str):
                is_right, shown = (
                    "Vowpal Wabbit" in own,
                    "refused" + own.partition("log.txt")[2][:70],
                )
            else:
                is_right, shown = abs(own - other) < TOLERANCE, f"{own:.6f}"
            failures += not is_right
            print(f"{'ok' if is_right else 'WRONG':6}{name:32}{other:10.6f}  {shown}")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
