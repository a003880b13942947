import csv
import resource
from datetime import UTC, datetime

import polars as pl
import pytest

from opelint import OpelintError
from opelint.inputs.writing import check_table_outputs, write_table

from .reading import collected, evaluated, opened

TEXTS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "'=1", "'a", "-3", "-1.5e-3", "007", 'a,"b"\nc']
FRAME = pl.DataFrame({"=name": TEXTS}).with_columns(
    number=-pl.int_range(pl.len()) / 7,
    time=datetime(2024, 1, 31, 1, 2, 3, 456789, UTC),
    available_actions=["a b", "c"],
)
FORMATS = ["parquet", "csv", "tsv", "jsonl", "arrow", "csv.gz", "jsonl.zst"]


@pytest.mark.parametrize("extension", FORMATS)
def test_what_is_written_reads_back(tmp_path, extension):
    path = tmp_path / f"out.{extension}"
    write_table(FRAME.lazy(), path)
    table = opened(path)
    texts = ["=name", "available_actions"]
    assert collected(table, texts).equals(FRAME.select(texts))
    assert evaluated(table, table.number("number")) == FRAME["number"].to_list()
    assert evaluated(table, table.time("time")) == FRAME["time"].dt.epoch("us").to_list()


def test_a_spreadsheet_finds_no_formula(tmp_path):
    write_table(FRAME, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        cells = [row[0] for row in csv.reader(file)]
    assert [cell for cell in cells if cell[0] in "=+-@\t\r"] == ["-3", "-1.5e-3"]


def test_an_unknown_extension_is_refused(tmp_path):
    with pytest.raises(OpelintError, match=r"name a \.parquet"):
        check_table_outputs([tmp_path / "out.xlsx"], [])


@pytest.mark.parametrize("extension", FORMATS)
def test_a_full_disk_leaves_the_old_file(saved, tmp_path, extension):
    path = saved("old", f"out.{extension}")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000, limits[1]))
    try:
        with pytest.raises(OpelintError, match=r"^cannot write .*too large[^\n]*$"):
            write_table(pl.select(a=pl.int_range(5_000).hash()), path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]
