import json
import pickle
import random
import re

import polars as pl
import pytest

from opelint import OpelintError

from .reading import collected, opened, refusal


def event(**changes):
    record = {"_label_cost": -1, "_label_Action": 2, "a": [2, 1], "p": [0.8, 0.2]} | changes
    return json.dumps({key: value for key, value in record.items() if value is not None}) + "\n"


DSJSON = (
    '{"RewardValue": 1, "EventId": "z"}\n'
    + event(EventId="007", c={"_multi": [{"a": "nested"}, {}]}, Timestamp="2024-01-31T00:00:00Z")
    + '[{"checkpoint": 1}]\n\n'
    + event(_skipLearn=True)
    + event(_label_Action=1, _label_probability=0.05, pdrop=0.75, _label_cost=2.5)
    + event(_label_cost=None, _label_Action=None)
)
ONE_LINE = "1:2:0.5 | a\n| unlabelled\n\n3:1 2:-1:0.25 'tag |x b\n4:0:1e-1 tag|c:1:2\n"
MULTI_LINE = "shared | u\n| a\n9:-1:0.5 | b\n| c\n \n\n| a\n| b\n\n0:2:0.25 | a\n0:7 | b"


def test_dsjson(saved):
    table = opened(saved(DSJSON, "log.json"))
    assert collected(table).drop("timestamp").to_dict(as_series=False) == {
        "action": [2, 1, 2],
        "reward": [1, -2.5, None],
        "propensity": [0.8, 0.2, 0.8],
        "event_id": ["007", None, None],
        "row_weight": [1, 4, 1],
        "available_actions": [[2, 1]] * 3,
        "logging_distribution": [[0.8, 0.2]] * 3,
    }
    assert table.left_out == {
        "checkpoint lines": 1,
        "events marked _skipLearn": 1,
        "rewards without a decision": 1,
    }
    assert (table.height, table.notes) == (3, ())


def test_apprentice_mode_uses_the_real_cost_and_says_so(saved):
    table = opened(saved(event(_original_label_cost=-5) + event(), "log.dsjson"))
    assert collected(table)["reward"].to_list() == [5, 1]
    assert re.search(
        "apprentice mode: in at least 1 event .*_original_label_cost.* served", table.notes[0]
    )


def test_a_column_that_only_one_file_has(saved):
    table = opened([saved(event(), "a.json"), saved(event(pdrop=0.5), "b.json")])
    assert collected(table)["row_weight"].to_list() == [1, 2]


def test_one_line_text(saved):
    table = opened(saved(ONE_LINE, "log.txt"))
    assert collected(table).rows() == [
        (1, -2, 0.5, [1, 2, 3, 4]),
        (2, 1, 0.25, [3, 2]),
        (4, 0, 0.1, [1, 2, 3, 4]),
    ]
    assert table.left_out == {"events without a label": 1}
    assert "available_actions" not in opened(saved("1:2:0.5 | a\n\n2:2:0.5 | a\n", "b.vw")).schema


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("on_a_worker", [False, True])
def test_multi_line_text_across_blocks(saved, small_blocks, line_end, on_a_worker):
    table = opened(saved("\n\n".join([MULTI_LINE] * 5).replace("\n", line_end), "log.dat"))
    table = pickle.loads(pickle.dumps(table)) if on_a_worker else table
    assert collected(table).rows() == [(2, 1, 0.5, [1, 2, 3]), (1, -2, 0.25, [1, 2])] * 5
    assert table.left_out == {"events without a label": 5}


def test_rows_do_not_travel_with_a_pickled_table(saved):
    table = opened(saved(event() * 5_000, "log.json"))
    sent = pickle.dumps(table)
    assert len(sent) < 30_000
    assert collected(pickle.loads(sent)).equals(collected(table))


@pytest.mark.parametrize(
    ("name", "last", "words"),
    [
        ("log.json", event(c={"_slots": []}), "_slots marks"),
        ("log.json", event(_label_ca={"cost": 1}), "_label_ca marks"),
        ("log.json", event(p=[1]), "differ in length"),
        ("log.json", event(p=None), "no list 'p'"),
        ("log.json", event(a=[2, 2]), "repeats an action"),
        ("log.json", event(_label_Action=3), "not in 'a'"),
        ("log.json", event(pdrop=1), "pdrop"),
        ("log.json", event(_label_cost="high"), "not of the expected type"),
        ("log.json", event()[:30], "not a whole JSON object"),
        ("one.vw", "1:x:0.5 | a", "not action:cost:probability"),
        ("one.vw", "1:1:0.5 2:1:0.5 | a", "more than one label"),
        ("one.vw", "1:1:0.", "no '|'"),
        ("one.vw", "ca 1.5:1:0.5 | a", "other problem types"),
        ("multi.vw", "0:1:0.5 | a", "second label"),
        ("multi.vw", "shared | a", "'shared' is not first"),
    ],
)
def test_a_bad_record_is_refused_with_its_line(saved, small_blocks, name, last, words):
    sound = {"log.json": DSJSON, "one.vw": ONE_LINE, "multi.vw": MULTI_LINE + "\n"}[name]
    message = refusal(saved(sound + last, name))
    assert f"{name}, line {len(sound.splitlines()) + 1}: " in message
    assert words in message


def test_a_log_without_decisions(saved):
    assert "no decisions, only events without a label" in refusal(saved("| a\n", "log.vw"))


@pytest.mark.parametrize(
    ("name", "sound"),
    [
        ("a.dsjson", DSJSON),
        ("a.vw", ONE_LINE),
        ("a.vw", MULTI_LINE),
        ("a.jsonl", event(c={"d": 1}) * 3),
    ],
    ids=["dsjson", "one-line", "multi-line", "jsonl"],
)
def test_fuzzed_files_give_rows_or_an_error_with_a_line(saved, name, sound):
    rng = random.Random(0)
    pieces = [
        b"",
        b"\n",
        b"\xff",
        b"\0",
        b"null",
        b"9" * 25,
        *(bytes([b]) for b in b'|:[]{}",-.e0 \r'),
    ]
    outcomes = set()
    for _ in range(80):
        data = bytearray(sound.encode())
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(data))
            data[start : start + rng.randrange(4)] = rng.choice(pieces)
        try:
            table = opened(saved(bytes(data), name))
            rows = collected(table)
        except OpelintError as error:
            found = re.fullmatch(r"cannot read \S+, line (\d+): .+", str(error))
            assert found and 1 <= int(found[1]) <= data.count(b"\n") + 1, (error, data)
            outcomes.add("refused")
        else:
            if "available_actions" in rows:
                is_available = pl.col("available_actions").list.contains(pl.col("action"))
                assert rows.select(is_available.all(ignore_nulls=False)).item(), data
            outcomes.add("read")
    assert outcomes == {"read", "refused"}
