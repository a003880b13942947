import bz2
import gzip
import io
import json
import lzma
import os
import pickle
import subprocess
import sys
import tracemalloc
import zipfile

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest

from opelint.inputs import combining

from .reading import collected, evaluated, opened, refusal

LONG_ID = 9_007_199_254_740_993_001
FRAME = pl.DataFrame({"id": [LONG_ID, 2, 3], "action": ["007", "b", None], "p": [0.1, 1.0, 0.5]})
WRITERS = {
    "parquet": pl.DataFrame.write_parquet,
    "csv": pl.DataFrame.write_csv,
    "tsv": lambda frame, file: frame.write_csv(file, separator="\t"),
    "jsonl": pl.DataFrame.write_ndjson,
    "arrow": pl.DataFrame.write_ipc,
    "arrows": pl.DataFrame.write_ipc_stream,
}


def zipped(data, names=("log",)):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, data)
    return file.getvalue()


CODECS = {
    "": bytes,
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": lambda data: pa.compress(data, "zstd", asbytes=True),
    ".lz4": lambda data: pa.compress(data, "lz4", asbytes=True),
    ".zip": zipped,
}


def encoded(kind, frame=FRAME):
    WRITERS[kind](frame, file := io.BytesIO())
    return file.getvalue()


def assert_is_frame(table):
    assert collected(table, ["id", "action"]).cast(pl.String).equals(FRAME[:, :2].cast(pl.String))
    assert evaluated(table, table.number("p")) == [0.1, 1.0, 0.5]


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("codec", CODECS)
def test_every_format_under_every_compression(saved, kind, codec):
    path = saved(CODECS[codec](encoded(kind)), f"log [1]*.{kind.upper()}{codec}")
    table = pickle.loads(pickle.dumps(opened(path)))
    assert_is_frame(table)
    assert (table.height, table.paths) == (3, (path,))


@pytest.mark.parametrize("kind", WRITERS)
def test_a_format_is_told_without_an_extension(saved, kind):
    assert_is_frame(opened(saved(encoded(kind), "part-00000")))


@pytest.mark.parametrize("kind", WRITERS)
def test_empty_rows_are_dropped_and_sparse_ones_kept(saved, kind):
    frame = pl.DataFrame({"a": [1, None, None], "b": None, "c": None, "d": [1, None, 3]})
    table = opened(saved(encoded(kind, frame.cast(pl.Int64)), f"log.{kind}"))
    assert evaluated(table, table.number("a")) == [1, None]


def test_a_stated_format_beats_the_extension(saved):
    assert_is_frame(opened(saved(encoded("jsonl"), "log.csv"), log_format="jsonl"))
    assert "does not start as Parquet" in refusal(saved(encoded("csv")), log_format="parquet")


def test_tables_in_memory():
    arrow = FRAME.to_arrow()
    indexed = FRAME.to_pandas().set_index("id")
    for source in (FRAME, FRAME.lazy(), indexed, arrow, arrow.to_reader(), [FRAME[:1], arrow[1:]]):
        assert_is_frame(opened(source))
    assert_is_frame(opened(pyarrow.dataset.dataset(arrow)))
    mixed = pd.DataFrame({0: [7, "a7", None], " list ": [[1], [2], []]}, index=[5, 6, 7])
    assert collected(opened(mixed)).to_dict(as_series=False) == {
        "0": ["7", "a7", None],
        "list": [[1], [2], []],
    }
    assert "not int" in refusal(7)
    assert "empty list" in refusal([])


def test_json_keys_may_be_late_nested_or_of_mixed_type(saved, small_blocks):
    records = [{"id": LONG_ID, "r": True, "user": None}] * 20
    records.append({"r": float("nan"), "id": 0.5, "user": {"country": "NO"}, "late": [1, 2]})
    table = opened(saved("\n\n".join(map(json.dumps, records)), "log.json"))
    assert collected(table)[-2:].rows(named=True) == [
        {"id": str(LONG_ID), "r": "true", "user.country": None, "late": None},
        {"id": "0.5", "r": "NaN", "user.country": "NO", "late": ["1", "2"]},
    ]


def test_lists_saved_as_text(saved):
    text = """slate;available_actions\n[1];[1, 2]\n[2];['a b', 'c']\n[3];{4,5}\n[4];[6 7]\n"""
    frame = collected(opened(saved(text)))
    assert frame["slate"].dtype == pl.String
    assert frame["available_actions"].to_list() == [
        ["1", "2"],
        ["a b", "c"],
        ["4", "5"],
        ["6", "7"],
    ]


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_folders_globs_and_partitions(saved, tmp_path, kind):
    root = tmp_path / "lr=0.1"
    for day, row in (("b%20c", 1), ("__HIVE_DEFAULT_PARTITION__", 0), ("d", 2)):
        saved(encoded(kind, FRAME[row]), f"lr=0.1/day={day}/part.{kind}")
    for junk in ("_SUCCESS", f".part.{kind}.crc", f"_temporary/part.{kind}"):
        saved("junk", f"lr=0.1/{junk}")
    files = sorted(root.glob("day=*/*"))
    for source in (root, f"{root}/", root / "**" / f"*.{kind}", root / "*", files):
        table = opened(source)
        assert_is_frame(table)
        assert collected(table).drop(FRAME.columns).to_dict(as_series=False) == {
            "day": [None, "b c", "d"]
        }
    assert opened(files[0]).schema.names() == FRAME.columns
    saved("About", "lr=0.1/README.md")
    assert "README.md" in opened(root).notes[0]


def test_many_streamed_files_keep_their_order(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(combining, "MAX_STREAMS", 3)
    for number in range(10):
        saved(f"a,b\n{number},x\n" if number % 2 else f"b,a\nx,{number}\n", f"{number}.csv")
    table = pickle.loads(pickle.dumps(opened(tmp_path)))
    assert (len(table.parts), table.height) == (3, 10)
    assert evaluated(table, table.number("a")) == list(range(10))


def test_files_may_differ_in_order_and_in_numeric_type(saved):
    second = FRAME[1:].select(pl.col("p").cast(pl.Float32), pl.col("id").cast(pl.Float64), "action")
    paths = [saved(encoded("parquet", f), f"{n}.parquet") for n, f in enumerate([FRAME[0], second])]
    table = opened(paths)
    assert collected(table)["id"].to_list() == [str(LONG_ID), "2.0", "3.0"]
    assert evaluated(table, table.number("p")) == [0.1, 1.0, 0.5]


def test_files_that_do_not_belong_together(saved, tmp_path):
    first = saved(encoded("parquet"), "a.parquet")
    other = saved(encoded("parquet", FRAME.drop("p")), "b.parquet")
    assert refusal(tmp_path).startswith(f"{other} lacks 'p', which {first} has")
    saved(encoded("parquet", FRAME.cast({"p": pl.String})), "b.parquet")
    assert f"column 'p' is String in {other} but Float64 in {first}" in refusal(tmp_path)
    assert "is CSV but" in refusal([first, saved(encoded("csv"))])
    assert "given twice" in refusal([first, tmp_path / "a.*"])
    (tmp_path / ".hoodie").mkdir()
    (tmp_path / ".hoodie" / "hoodie.properties").touch()
    assert "Hudi" in refusal(tmp_path)


def test_what_is_not_there_or_not_a_table(saved, tmp_path):
    assert "holds no data files" in refusal(tmp_path)
    assert "no file matches" in refusal(tmp_path / "*.csv")
    assert "is empty" in refusal(saved("", "log.parquet"))
    assert "does not exist. Did you mean 'log.parquet'?" in refusal(tmp_path / "logs.parquet")
    assert "pickle" in refusal(saved("anything", "log.pkl.gz"))
    assert "pickle" in refusal(saved(pickle.dumps([1]), "log.csv"))
    assert "workbook" in refusal(saved(zipped(b""), "log.xlsx"))
    assert "archive of 2 files" in refusal(saved(zipped(b"a", "ab"), "log.zip"))
    assert "whole JSON array" in refusal(saved('[\n{"a": 1}\n', "log.json"))
    assert "line 3: it is not a whole JSON" in refusal(saved('{"a": 1}\n\n{"a": ', "log.jsonl"))
    os.mkfifo(tmp_path / "pipe")
    assert "is a pipe" in refusal(tmp_path / "pipe")


@pytest.mark.parametrize(
    ("kind", "codec"),
    [
        ("parquet", ""),
        ("arrow", ""),
        ("arrows", ""),
        *(("csv", codec) for codec in CODECS if codec),
    ],
)
def test_a_file_that_was_cut_off(saved, kind, codec):
    whole = CODECS[codec](encoded(kind, pl.select(a=pl.int_range(70_000), b=1)))
    path = saved(whole[:-100], f"log.{kind}{codec}")
    message = refusal(path)
    assert message.startswith(f"cannot read {path}: ")
    assert "cut off" in message


def test_damage_inside_one_of_several_files_names_that_file(saved, tmp_path):
    whole = encoded("parquet", pl.select(a=pl.int_range(5_000) ** 3))
    saved(whole, "a.parquet")
    damaged = saved(whole[:4] + bytes(200) + whole[204:], "b.parquet")
    assert refusal(tmp_path).startswith(f"cannot read {damaged}: ")


def test_opening_parquet_imports_nothing_but_polars(saved):
    program = f"""
import sys
from opelint.inputs.sources import open_table
from opelint.options.log import ReadOptions
assert open_table({str(saved(encoded("parquet"), "log.parquet"))!r}, ReadOptions(), what="").height
assert not {{"numpy", "pyarrow", "pandas"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl", "log.dsjson", "log.vw"])
def test_an_endless_line_is_refused_before_it_fills_memory(saved, name):
    start = {"log.csv": b"a,b\n", "log.vw": b"1:0:1 | a\n"}.get(name, b'{"a":[1],"p":[1]}\n')
    gigabyte = gzip.compress(b"x" * 2**20) * 1024
    path = saved(gzip.compress(start) + gigabyte, name + ".gz")
    tracemalloc.start()
    message = refusal(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "line 2: " in message
    assert "limit of 32 MiB" in message
    assert peak < 2**28


def test_ctrl_c_never_passes_for_the_end_of_a_file(saved):
    path = saved(gzip.compress(b"a,b\n") + gzip.compress(b"1,0.5\n" * 2**18) * 500, "log.csv.gz")
    program = f"""
import os, signal, threading, time
signal.signal(signal.SIGINT, signal.default_int_handler)
from opelint.inputs.sources import open_table
from opelint.options.log import ReadOptions
rows = open_table({str(path)!r}, ReadOptions(), what="").parts[0]
for attempt in range(8):
    try:
        for number, batch in enumerate(rows.collect_batches()):
            if number == 0:
                threading.Timer(0.02 + attempt / 200, os.kill, (os.getpid(), signal.SIGINT)).start()
        time.sleep(0.1)
        os._exit(1)
    except KeyboardInterrupt:
        time.sleep(0.05)
os._exit(0)
"""
    assert subprocess.run([sys.executable, "-c", program], timeout=60, check=False).returncode == 0
