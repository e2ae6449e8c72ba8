import pytest

from threshlab_console.store import Store


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "data", create=True) as opened:
        opened.connection.execute("PRAGMA synchronous = OFF")
        yield opened


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
