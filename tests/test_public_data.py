"""Fetching the Open Bandit Dataset, from a mock package, and finding the public data sets."""

import hashlib
import os
import runpy
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.conftest import ROOT, PublicData

SCRIPT = runpy.run_path(str(ROOT / "examples" / "open-bandit" / "fetch.py"))
fetch, MEMBERS, VERSION = SCRIPT["fetch"], SCRIPT["MEMBERS"], SCRIPT["VERSION"]


@pytest.fixture
def index(tmp_path, monkeypatch):
    """An empty folder, and the only place where pip looks."""
    folder = tmp_path / "index"
    folder.mkdir()
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", folder.as_uri())
    return folder


def publish(index, members):
    """Write a wheel whose files hold their own names, and return its hash."""
    path, info = index / f"obp-{VERSION}-py3-none-any.whl", f"obp-{VERSION}.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: obp\nVersion: {VERSION}")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0")
        for member in members:
            wheel.writestr(member, member)
    return hashlib.sha256(path.read_bytes()).hexdigest()


def files(folder):
    return {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}


def test_only_the_needed_files_are_copied_and_only_once(index, tmp_path):
    folder = tmp_path / "data" / "obd"
    fetch(folder, publish(index, [*MEMBERS.values(), "obp/__init__.py"]))
    found = {name: path.read_text() for name, path in files(folder).items()}
    assert "Saito" in found.pop("CREDIT")
    assert found == MEMBERS
    assert list(folder.parent.iterdir()) == [folder]
    # Going back to the index would fail on the real hash.
    fetch(folder)


def test_another_archive_is_refused(index, tmp_path, capfd):
    publish(index, MEMBERS.values())
    with pytest.raises(SystemExit, match="could not get obp"):
        fetch(tmp_path / "data" / "obd")
    assert SCRIPT["SHA256"] in capfd.readouterr().err
    assert list((tmp_path / "data").iterdir()) == []


def test_a_copy_that_breaks_off_leaves_nothing(index, tmp_path):
    with pytest.raises(KeyError):
        fetch(tmp_path / "data" / "obd", publish(index, list(MEMBERS.values())[:-1]))
    assert list((tmp_path / "data").iterdir()) == []


def test_a_folder_with_other_files_is_left_alone(index, tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(SystemExit, match="not a whole copy"):
        fetch(tmp_path)
    assert list(files(tmp_path)) == ["notes.txt"]


@pytest.mark.parametrize("has_copy", [False, True])
def test_make_test_fetches_if_it_must_and_goes_on_offline(index, tmp_path, monkeypatch, has_copy):
    for name, command in {"python": sys.executable, "pytest": "echo tests ran"}.items():
        (tmp_path / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (tmp_path / name).chmod(0o755)
    (tmp_path / "own" / ("obd" if has_copy else "vw")).mkdir(parents=True)
    monkeypatch.setenv("OPELINT_TEST_DATA", str(tmp_path / "own"))
    monkeypatch.delenv("MAKEFLAGS", raising=False)
    command = ["make", "-o", ".venv/.installed-dev", f"BIN={tmp_path}", f"OBD={tmp_path}/obd"]
    run = subprocess.run([*command, "test"], cwd=ROOT, capture_output=True, text=True, check=True)
    assert "tests ran" in run.stdout
    assert ("could not get obp" in run.stderr) != has_copy


def test_each_set_is_found_or_skipped_on_its_own(tmp_path):
    own, fetched = tmp_path / "shared" / "data", tmp_path / "cache" / "data"
    for folder in (own / "vw", fetched / "vw", fetched / "obd", own.parent / "cases"):
        folder.mkdir(parents=True)

    def look(data, path):
        # A skip that got out would pass for this test's own.
        try:
            return data / path
        except pytest.skip.Exception as skip:
            return skip.msg

    both, only_fetched = PublicData(own, fetched), PublicData(tmp_path / "a" / "b", fetched)
    assert look(both, "vw") == own / "vw"
    assert look(both, Path("obd/absent.csv")) == fetched / "obd" / "absent.csv"
    assert look(both, "../cases") == look(both.parent, "cases") == own.parent / "cases"
    assert look(both, "deezer/users.csv").startswith("no deezer/ in")
    assert look(only_fetched / "..", "cases").startswith("no cases/ in")
    assert "make paper" in look(PublicData(own), "obd")
