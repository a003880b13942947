"""URLs, against a stand-in for an object store on the loopback interface."""

import gzip
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from opelint.inputs.files import without_credentials

from .reading import collected, opened, refusal
from .test_sources import FRAME, assert_is_frame, encoded

OBJECTS = {
    "log.parquet": encoded("parquet"),
    "log.arrow": encoded("arrow"),
    "log.jsonl": encoded("jsonl"),
    "log.csv.gz": gzip.compress(b"Title\r\n" + encoded("csv").replace(b",", b";")),
    "broken.parquet": b"PAR1 and no more than that",
    "delta/_delta_log/00000000000000000000.json": b"{}",
    "delta/day=1/part.parquet": encoded("parquet"),
    "iceberg/metadata/v1.metadata.json": b"{}",
    "iceberg/data/part.parquet": encoded("parquet"),
    "logs/_SUCCESS": b"done",
    "logs/day=1/part.parquet": encoded("parquet", FRAME[:1]),
    "logs/day=2/part.parquet": encoded("parquet", FRAME[1:]),
}


class Store(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        key = unquote(url.path).removeprefix("/bucket").lstrip("/")
        status, body = (200, OBJECTS[key]) if key in OBJECTS else (404, b"")
        headers = {"Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT", "ETag": "1"}
        if "list-type" in url.query:
            status, body = 200, self.listing(parse_qs(url.query).get("prefix", [""])[0])
        elif body and (asked := re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers["Range"] or "")):
            size = len(body)
            start = int(asked[1]) if asked[1] else max(0, size - int(asked[2]))
            end = min(size - 1, int(asked[2])) if asked[1] and asked[2] else size - 1
            status, body = 206, body[start : end + 1]
            headers["Content-Range"] = f"bytes {start}-{end}/{size}"
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET  # noqa: N815

    def listing(self, prefix):
        entries = "".join(
            f"<Contents><Key>{key}</Key><Size>{len(body)}</Size>"
            "<LastModified>2024-01-01T00:00:00Z</LastModified></Contents>"
            for key, body in OBJECTS.items()
            if key.startswith(prefix)
        )
        return f"<ListBucketResult>{entries}</ListBucketResult>".encode()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def address():
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Store) as server,
        pytest.MonkeyPatch.context() as env,
    ):
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"127.0.0.1:{server.server_port}"
        # With keys, a region and an endpoint given, the client asks nobody else for them.
        for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "REGION", "DEFAULT_REGION"):
            env.setenv(f"AWS_{name}", "test")
        env.setenv("AWS_ENDPOINT_URL", f"http://{address}")
        env.setenv("AWS_ALLOW_HTTP", "true")
        env.setenv("AWS_EC2_METADATA_DISABLED", "true")
        env.setenv("NO_PROXY", "127.0.0.1")
        yield address
        server.shutdown()


@pytest.mark.parametrize("key", [key for key in OBJECTS if key.startswith("log.")])
def test_one_object(address, key):
    assert_is_frame(opened(f"s3://bucket/{key}"))
    table = opened(f"http://{address}/bucket/{key}?signature=secret")
    assert_is_frame(table)
    assert (table.name, table.paths) == (f"http://{address}/bucket/{key}", ())


@pytest.mark.parametrize("pattern", ["logs", "logs/", "logs/*/*.parquet"])
def test_a_prefix_or_glob_with_partitions(address, pattern):
    table = opened(f"s3://bucket/{pattern}")
    assert_is_frame(table)
    assert collected(table)["day"].to_list() == ["1", "2", "2"]


@pytest.mark.parametrize("key", ["delta/day=1", "delta/*/*.parquet", "iceberg/data/part.parquet"])
def test_a_path_inside_a_table_is_refused(address, key):
    assert "reaches into the" in refusal(f"s3://bucket/{key}")


@pytest.mark.parametrize("key", ["absent.csv", "absent.parquet", "broken.parquet"])
def test_credentials_stay_out_of_messages(address, key):
    message = refusal(f"http://someone:secret@{address}/bucket/{key}?signature=secret&more=secret")
    assert key in message
    assert "secret" not in message
    assert "someone" not in message


def test_a_name_keeps_what_is_no_secret():
    for url in ("abfss://container@account/log.csv", "s3://bucket/log-?.csv", "me@work/log?.csv"):
        assert without_credentials(url) == url
    assert without_credentials("s3://key:se/cret@bucket/log.csv") == "s3://bucket/log.csv"
