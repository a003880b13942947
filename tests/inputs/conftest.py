import pytest

from opelint.inputs import files


@pytest.fixture
def saved(tmp_path):
    def save(content, name="log.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def small_blocks(monkeypatch):
    """Cut a few lines into several blocks, as a large file is cut."""
    monkeypatch.setattr(files, "HEAD_BYTES", 200)
    monkeypatch.setattr(files, "CHUNK_BYTES", 61)
