import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

from tests.support import ROOT, need

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """No test reads or writes the user's own lab file, calibrations, defaults or data."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("THRESHLAB_HOME", str(home))
    return home


@pytest.fixture(scope="session")
def reference_data():
    folder = ROOT.parent / "shared" / "data"
    need(folder.is_dir(), "the reference data in ../shared/data")
    return folder
