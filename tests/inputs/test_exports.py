"""Tables as warehouses, lakes and spreadsheets export them."""

import json
import pickle
import sys
from datetime import datetime
from decimal import Decimal

import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable
from pyiceberg.catalog.sql import SqlCatalog

import opelint
from tests.inputs.reading import collected, opened, refusal

ROWS = pl.DataFrame({"id": [1, 2, 3, 4], "day": ["a", "a", "b", "b"]})
LOG = pl.DataFrame({"action": [0, 1] * 200, "propensity": 0.5, "reward": [0, 1, 1, 1] * 100})


def ids(source):
    return sorted(collected(pickle.loads(pickle.dumps(opened(source))))["id"])


@pytest.fixture
def delta(tmp_path):
    ROWS.write_delta(tmp_path / "t", delta_write_options={"partition_by": ["day"]})
    DeltaTable(tmp_path / "t").delete("id = 2")
    return tmp_path / "t"


def test_delta_is_read_without_its_deleted_rows(delta):
    assert ids(delta) == [1, 3, 4]


def test_delta_stays_at_the_version_that_was_opened(delta):
    table = opened(delta)
    ROWS.write_delta(delta, mode="append")
    assert collected(pickle.loads(pickle.dumps(table))).height == 3


def test_no_path_reaches_into_a_table(delta):
    one = next(delta.glob("day=a/*.parquet"))
    link = delta.parent / "link.parquet"
    link.symlink_to(one)
    for source in (delta / "day=a", delta / "*/*.parquet", one, link, delta.parent):
        assert "reaches into the Delta Lake table" in refusal(source)


def test_a_missing_extra_is_named(delta, monkeypatch):
    monkeypatch.setitem(sys.modules, "deltalake", None)
    assert "opelint[delta]" in refusal(delta)


def test_iceberg_is_read_without_its_deleted_rows(tmp_path):
    catalog = SqlCatalog("c", uri="sqlite:///:memory:", warehouse=tmp_path.as_uri())
    catalog.create_namespace("n")
    folder = tmp_path / "t"
    table = catalog.create_table("n.t", ROWS.to_arrow().schema, location=folder.as_uri())
    table.append(ROWS.to_arrow())
    earlier = table.metadata_location.removeprefix("file://")
    table.delete("id = 2")
    assert ids(folder) == [1, 3, 4]
    assert ids(earlier) == [1, 2, 3, 4]
    assert "reaches into the Iceberg table" in refusal(folder / "data/*.parquet")
    (folder / "metadata/00002-failed.metadata.json").touch()
    assert "only its catalog knows" in refusal(folder)


def test_partitions_may_differ_in_columns_that_are_not_used(tmp_path):
    LOG.with_columns(note=1).write_parquet(tmp_path / "a.parquet")
    LOG.with_columns(note=pl.lit("x"), app=pl.lit("y")).write_parquet(tmp_path / "b.parquet")
    assert collected(opened(tmp_path), LOG.columns).equals(pl.concat([LOG, LOG]))
    opelint.check(tmp_path, uniform=True)
    assert "'app'" in opened(tmp_path).notes[0]
    assert "lacks 'app'" in refusal(tmp_path, ["app"])
    assert "column 'note' is String" in refusal(tmp_path, ["note"])


def test_a_role_that_only_some_partitions_have_is_not_lost(tmp_path):
    LOG.write_parquet(tmp_path / "a.parquet")
    LOG.with_columns(row_weight=2.0).write_parquet(tmp_path / "b.parquet")
    with pytest.raises(opelint.OpelintError, match="lacks 'row_weight'"):
        opelint.check(tmp_path, uniform=True, row_weight="row_weight")


def test_a_decimal_too_wide_for_polars_matters_only_if_used(tmp_path):
    path = tmp_path / "log.parquet"
    price = pa.array([Decimal(1)] * LOG.height, pa.decimal256(76, 38))
    pq.write_table(LOG.to_arrow().add_column(0, "price", price), path)
    assert collected(opened(path), LOG.columns).equals(LOG)
    opelint.check(path, uniform=True)
    assert "column 'price' is a decimal" in refusal(path, ["price"])


def test_sparks_quotes_are_named(saved):
    message = refusal(saved('title,id\nplain,1\n"27\\" monitor, black",2\n'))
    assert "line 3" in message
    assert "Spark" in message


def test_a_json_array(saved):
    path = saved(
        json.dumps([{"id": 2**62 + 1}, {"id": "007", "c": {"x": "é"}}], indent=1), "a.json"
    )
    assert collected(opened(path)).rows() == [(str(2**62 + 1), None), ("007", "é")]
    assert "item 2" in refusal(saved('[{"id": 1}, 2]', "a.json"))


@pytest.mark.parametrize("encoding", ["utf-16", "windows-1252"])
@pytest.mark.parametrize(("name", "text"), [("a.csv", "id,p\né€,1\n"), ("a.json", '{"id": "é€"}')])
def test_a_stated_encoding(saved, encoding, name, text):
    path = saved(text.encode(encoding), name)
    assert collected(opened(path, encoding=encoding))["id"].to_list() == ["é€"]
    assert "--encoding" in refusal(path)
    assert "--encoding ascii" in refusal(path, encoding="ascii")
    assert "unknown encoding" in refusal(path, encoding="other")


def test_an_encoding_leaves_binary_files_alone(tmp_path):
    ROWS.write_ipc(tmp_path / "a.arrow")
    assert collected(opened(tmp_path / "a.arrow", encoding="utf-16")).equals(ROWS)


def test_a_workbook(tmp_path):
    path, book = tmp_path / "log.xlsx", openpyxl.Workbook()
    for row in (["Export"], [], ["id", "p"], ["007", 1.25e-11], [8, 0.5]):
        book.active.append(row)
    other = book.create_sheet("other")
    book.save(path)
    assert collected(opened(path)).rows() == [("007", "1.25e-11"), ("8", "0.5")]
    other.append([1])
    book.save(path)
    assert "'other' all hold data" in refusal(path)


def workbook(path, *rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


def test_a_workbooks_numbers_and_dates_keep_their_values(tmp_path):
    path = workbook(tmp_path / "log.xlsx", ["day", "reward"], [datetime(2024, 1, 2), 1.125])
    table = opened(path, decimal_mark="comma")
    assert table.parts[0].select("day", table.number("reward")).collect().row(0) == (
        "2024-01-02",
        1.125,
    )


def test_a_formula_without_a_result_is_no_empty_cell(tmp_path):
    assert "line 3: a formula" in refusal(
        workbook(tmp_path / "log.xlsx", ["a", "b"], [1, 2], [1, "=1*1"])
    )


def test_an_encoding_leaves_the_policies_alone(tmp_path):
    (tmp_path / "log.csv").write_bytes(
        "action,reward,propensity\ncafé,1,0.5\nthé,0,0.5\n".encode("cp1252")
    )
    (tmp_path / "new.csv").write_bytes("action,new\ncafé,0.9\nthé,0.1\n".encode())
    report = opelint.check(tmp_path / "log.csv", tmp_path / "new.csv", encoding="windows-1252")
    assert report.policies["new"].estimates["ips"].estimate == pytest.approx(0.9)
