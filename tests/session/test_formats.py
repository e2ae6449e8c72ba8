"""Data from every released format still opens whole. A new format adds a dump, and a migration."""

import csv
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import output


@pytest.fixture
def format_1(tmp_path):
    (folder := tmp_path / "data").mkdir()
    with closing(sqlite3.connect(folder / "threshlab.sqlite")) as file:
        file.executescript(Path(__file__).with_name("format-1.sql").read_text(encoding="utf-8"))
    return folder


def test_format_1_exports_and_reports_all_that_it_holds(format_1, tmp_path):
    output("export", "--data", format_1, "--out", tmp_path / "out")
    with (tmp_path / "out" / "trials.csv").open(encoding="utf-8-sig", newline="") as file:
        trials = list(csv.DictReader(file))
    assert (len(trials), sum(int(row["response"]) for row in trials)) == (19, 13)
    assert {row["subject"] for row in trials} == {"Zoë"}
    output("report", "--data", format_1, "--out", page := tmp_path / "page.html", "--names")
    assert all(text in page.read_text(encoding="utf-8") for text in ("A Name", "a note", "20.4"))


def test_a_session_stopped_in_format_1_goes_on(format_1):
    first, second = json.loads(output("resume", 2, "--data", format_1, "--json"))["blocks"]
    assert first["threshold"] == 1.9031615664203465
    assert second["trials"] == 8
