import csv
import io
import random

import pytest

from opelint import OpelintError

from .reading import collected, evaluated, opened, refusal

CLEAN = "action,reward,p\n007,1,0.25\nb,0,0.5\n"
ROWS = [("007", "1", "0.25"), ("b", "0", "0.5")]
SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces and quotes": '"action", "reward", "p"\n"007", 1, 0.25\n"b", "0" , "0.5"\n',
    "empty rows": '\naction,reward,p\n\n007,1,0.25\n,,\n  \n"","",""\nb,0,0.5\n\n , ,',
    "title": 'Clicks, 27" screens\n\n' + CLEAN,
    "padded title": "Clicks,,\n,,\n" + CLEAN,
    "export details": "Exported,2024-01-31\nBy,analytics\n" + CLEAN,
    "group names": "Decision,Outcome,\n" + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": "action,reward,p\n007,1,0.25,\nb,0,0.5,,\n",
    "two files joined": "action,reward,p\n007,1,0.25\n\ufeffaction,reward,p\nb,0,0.5\n",
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_every_way_of_saving_gives_the_clean_rows(saved, how):
    table = opened(saved(SAVED_AS[how]))
    assert table.schema.names() == ["action", "reward", "p"]
    assert collected(table).rows() == ROWS
    assert collected(table, ["reward"]).rows() == [("1",), ("0",)]
    assert table.height >= 2


@pytest.mark.parametrize(
    ("text", "columns", "rows"),
    [
        ("action\na\n\nb\n", ["action"], [("a",), ("b",)]),
        ("action;p\n1;0,5\n2;0,5\n", ["action", "p"], [("1", "0,5"), ("2", "0,5")]),
        ("Mine, new\naction;p\n1;0,5\n", ["action", "p"], [("1", "0,5")]),
        ("policy,action\ngreedy,a\n", ["policy", "action"], [("greedy", "a")]),
        ("action,0.1,0.2\n1,1,1\n", ["action", "0.1", "0.2"], [("1", "1", "1")]),
        (",a\n0,7\n1,8\n", ["", "a"], [("0", "7"), ("1", "8")]),
        ("a,,b\n1,2,3\n", ["a", "column 2", "b"], [("1", "2", "3")]),
        ("a,tags\n1,x|y|z\n2,u|v|w\n", ["a", "tags"], [("1", "x|y|z"), ("2", "u|v|w")]),
        ('a\tb\n27" screen\t1\nx\t2\n', ["a", "b"], [('27" screen', "1"), ("x", "2")]),
        ('"a\nb",*,^c$\n1,2,3\n', ["a\nb", "*", "^c$"], [("1", "2", "3")]),
        ("a,b,c\n1,2\n1,2,3\n", ["a", "b", "c"], [("1", "2", None), ("1", "2", "3")]),
        ("a,b\nx^,1\n", ["a", "b"], [("x^", "1")]),
        ("a,b\nsum,1\nsum,\n", ["a", "b"], [("sum", "1"), ("sum", None)]),
        ("a,b\n", ["a", "b"], []),
        ("a,b", ["a", "b"], []),
    ],
)
def test_small_and_odd_tables(saved, text, columns, rows):
    frame = collected(opened(saved(text)))
    assert (frame.columns, frame.rows()) == (columns, rows)


def test_a_row_stays_although_the_columns_asked_for_are_empty(saved):
    table = opened(saved("a,b,c\n1,2,3\n,,x\n,,\n4,5,6\n"))
    assert collected(table, ["a", "b"]).rows() == [("1", "2"), (None, None), ("4", "5")]


def test_a_first_decimal_after_many_integers(saved):
    table = opened(saved("a;reward\n" + "1;2\n" * 100_000 + "1;2,5\n"))
    assert evaluated(table, table.number("reward").sum()) == [200_002.5]


@pytest.mark.parametrize(
    ("tail", "words"),
    [
        (b"a,1,0,25\n", "more cells than the header's 3"),
        (b'"a,1,0.25\nb,1,0.5\n', "a quote is not closed"),
        (b'a,5" x,"1"\nb,1,0.5\nc,6",1\n', "a quote is not closed"),
        (b"caf\xe9,1,0.5\n", "not UTF-8"),
        (b"Total,41,\n", "row of totals"),
        (b"a,1", "cut off"),
    ],
)
@pytest.mark.parametrize("sound_rows", [3, 40_000])
def test_damage_in_any_column_is_refused_with_its_line(saved, tail, words, sound_rows):
    path = saved(b"Title\naction,reward,p\n" + b"b,0,0.5\n" * sound_rows + tail)
    message = refusal(path, ["action"])
    assert f"{path}, line {sound_rows + 3:,}: " in message
    assert words in message


def test_unreadable_headers(saved):
    assert "2 columns are called 'a'" in refusal(saved("a,b,a \n1,2,3\n"))
    assert "not UTF-8" in refusal(saved(CLEAN.encode("utf-16")))
    assert "not UTF-8" in refusal(saved(CLEAN.encode("utf-16-le")))
    assert "no header" in refusal(saved(",,\n,,\n"))


@pytest.mark.parametrize("seed", range(12))
def test_agrees_with_the_csv_module_across_blocks(saved, small_blocks, seed):
    rng = random.Random(seed)
    separator = rng.choice(",;\t")
    pieces = ["a", "é", "7", " ", '"', "\n", "\n\n", ",", ";", "\t"]
    rows = [["".join(rng.choices(pieces, k=rng.randrange(4))) for _ in "ab"] for _ in range(40)]
    rows = [[first, str(number), last] for number, (first, last) in enumerate(rows)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=rng.choice(["\n", "\r\n"]))
    writer.writerows([["first", "number", "last"], *rows])
    table = opened(saved(text.getvalue()))
    assert collected(table).fill_null("").rows() == list(map(tuple, rows))
    assert collected(table, ["number"])["number"].to_list() == [row[1] for row in rows]


def test_stray_characters_never_lose_a_row_in_silence(saved):
    """Whatever columns are asked for, the rows are the csv module's or there is an error."""
    rng = random.Random(0)
    outcomes = set()
    for _ in range(120):
        body = list("".join(f'{n},"x",y{n}\n' for n in range(6)))
        for _ in range(rng.randint(1, 3)):
            body.insert(rng.randrange(8, len(body)), rng.choice('"",\n'))
        text = "a,b,c\n" + "".join(body)
        try:
            ours = collected(opened(saved(text)), ["a"]).height
        except OpelintError as error:
            assert ", line " in str(error), text
            outcomes.add("refused")
        else:
            assert ours == sum(any(row) for row in csv.reader(io.StringIO(text))) - 1, text
            outcomes.add("read")
    assert outcomes == {"read", "refused"}


ODD_PARTS = (
    "{row}\n",
    "{row}",
    "{row}\r\n\r\n",
    "\n{row}\n,,\n",
    "",
    '"a\nb",1,2\n{row}\n',
    '27" tv,1,2\n',
)


@pytest.mark.parametrize("seed", range(6))
def test_many_small_files_read_as_each_does_alone(tmp_path, seed):
    chance, expected = random.Random(seed), []
    for number in range(40):
        path = tmp_path / f"day={number:02}" / "part.csv"
        path.parent.mkdir()
        header = "p,action,reward\n" if number == 10 * seed else "action,reward,p\n"
        parts = chance.choices(ODD_PARTS[: 2 + seed], k=1)
        path.write_text(header + "x,0,0.5\n" + parts[0].format(row=f"{number},1,0.25"))
        alone = collected(opened(path), ["action", "reward", "p"])
        expected += [(*row, f"{number:02}") for row in alone.rows()]
    table = opened(tmp_path)
    assert len(table.parts) <= 3
    assert collected(table, ["action", "reward", "p", "day"]).rows() == expected
    assert collected(table, ["day"])["day"].to_list() == [row[-1] for row in expected]


def test_a_fault_among_many_small_files_names_its_file_and_line(tmp_path):
    for number in range(40):
        (tmp_path / f"{number:02}.csv").write_text(CLEAN + "c,1,0.5,extra\n" * (number == 23))
    assert "23.csv, line 4: the row has more cells" in refusal(tmp_path)


def test_one_file_with_a_spreadsheets_dates_among_many_is_not_read_as_1970(tmp_path):
    for number in range(20):
        (tmp_path / f"{number:02}.csv").write_text(
            "t,x\n" + ("45365.5,1\n" if number == 19 else "2024-03-14 12:00,1\n") * 20
        )
    table = opened(tmp_path)
    with pytest.raises(OpelintError, match="may be a spreadsheet's date"):
        evaluated(table, table.time("t"))
    table = opened(tmp_path, time_unit="days")
    assert len(set(evaluated(table, table.time("t")))) == 1
