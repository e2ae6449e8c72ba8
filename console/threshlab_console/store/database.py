"""The SQLite file: its format, its transactions, and records to and from rows."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec

from threshlab_console.store.records import Attempt, BlockRow, Note, SessionRow, TrackRow
from threshlab_protocol.errors import ThreshlabError
from threshlab_protocol.messages import Record

FILE_NAME = "threshlab.sqlite"
FORMAT = 1
BUSY_TIMEOUT_S = 30

_TABLES = {
    SessionRow: "sessions",
    Note: "notes",
    BlockRow: "blocks",
    TrackRow: "tracks",
    Attempt: "attempts",
}
_JSON_COLUMNS = frozenset({"booth_info", "listener", "plan", "settings", "setup", "estimate"})

R = TypeVar("R", bound=Record)


class StoreError(ThreshlabError):
    """The data cannot be read or written: a full or read-only disk, or a damaged file."""


class Database:
    """One connection, for one thread at a time. Any number may share a folder."""

    def __init__(self, folder: Path, *, create: bool = False) -> None:
        self.folder = folder
        self.path = folder / FILE_NAME
        if create:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            # SQLite gives its journal files the mode of this one.
            if not self.path.exists():
                self.path.touch(mode=0o600)
            # A copy may have come back from a disk that keeps no permissions.
            with suppress(OSError):
                self.path.chmod(self.path.stat().st_mode & 0o700)
        elif not self.path.is_file():
            raise StoreError(f"there is no threshlab data in {folder}")
        with self._explained("open"):
            self.connection = sqlite3.connect(
                self._uri(),
                uri=True,
                timeout=BUSY_TIMEOUT_S,
                isolation_level=None,
                check_same_thread=False,
            )
            self.connection.row_factory = sqlite3.Row
            for pragma in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
                self.connection.execute(f"PRAGMA {pragma}")
            self._check_format()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.close()

    @contextmanager
    def closed_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and on disk when it ends. An inner transaction joins the outer one."""
        if self.connection.in_transaction:
            yield
            return
        # The rollback covers BEGIN too. Ctrl-C there would leave a transaction that later writes
        # join, and that nobody commits.
        with self._explained("write to"), self.connection:
            # Taking the write lock first makes a busy file a wait, and never an error half-way.
            self.connection.execute("BEGIN IMMEDIATE")
            yield

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> sqlite3.Cursor:
        with self.transaction():
            return self.connection.execute(sql, parameters)

    def query(self, sql: str, parameters: Sequence[object] = ()) -> Iterator[sqlite3.Row]:
        """Rows one at a time, in bounded memory."""
        with self._explained("read"):
            yield from self.connection.execute(sql, parameters)

    def scalar(self, sql: str, parameters: Sequence[object] = ()) -> Any:
        rows = list(self.query(sql, parameters))
        return rows[0][0] if rows else None

    def select(self, kind: type[R], where: str, parameters: Sequence[object] = ()) -> list[R]:
        """Records by an SQL tail, which must not hold users' text: that goes in `parameters`."""
        rows = self.query(f"SELECT * FROM {_TABLES[kind]} {where}", parameters)
        return [self._record(kind, row) for row in rows]

    def insert(self, record: Record) -> int:
        """Add a row, and return its id."""
        columns = msgspec.structs.asdict(record)
        columns.pop("id", None)
        columns.pop("tracks", None)
        marks = ", ".join("?" * len(columns))
        sql = f"INSERT INTO {_TABLES[type(record)]} ({', '.join(columns)}) VALUES ({marks})"
        return self.execute(sql, _cells(columns)).lastrowid or 0

    def update(self, record: R, **changes: object) -> R:
        """Change some columns of a row, and return the record with those changes."""
        keys = ("block", "number") if isinstance(record, TrackRow) else ("id",)
        self.execute(
            f"UPDATE {_TABLES[type(record)]} SET {', '.join(f'{name} = ?' for name in changes)}"
            f" WHERE {' AND '.join(f'{key} = ?' for key in keys)}",
            [*_cells(changes), *(getattr(record, key) for key in keys)],
        )
        return msgspec.structs.replace(record, **changes)

    def backup(self, target: Path) -> None:
        """Write a consistent copy to a new file, whatever is being written meanwhile."""
        target.touch(mode=0o600, exist_ok=False)
        try:
            with self._explained("copy"):
                self.connection.execute("VACUUM INTO ?", [target.resolve().as_uri()])
        except BaseException:
            target.unlink()
            raise

    def _uri(self) -> str:
        uri = self.path.resolve().as_uri()
        # An archive on a read-only disk: SQLite could not make the log's index beside it.
        archived = not os.access(self.folder, os.W_OK) and not Path(f"{self.path}-wal").exists()
        return f"{uri}?immutable=1" if archived else uri

    def _check_format(self) -> None:
        found = self.scalar("PRAGMA user_version")
        if found > FORMAT:
            raise StoreError(
                f"{self.path} is in format {found}, and this threshlab reads up to {FORMAT}:"
                " upgrade threshlab"
            )
        if found < FORMAT or self.scalar("PRAGMA journal_mode") != "wal":
            self._lay_out()

    def _lay_out(self) -> None:
        """Make a new file's tables, and turn on the write-ahead log, which a backup lacks."""
        if not os.access(self.folder, os.W_OK):
            return
        from filelock import FileLock

        # SQLite does not wait for others while it changes its journal mode.
        with FileLock(self.folder / "layout.lock", timeout=BUSY_TIMEOUT_S, mode=0o600):
            self.connection.execute("PRAGMA journal_mode = WAL")
            if self.scalar("PRAGMA user_version") == 0:
                schema = files(__package__).joinpath("schema.sql").read_text(encoding="utf-8")
                self.connection.executescript(
                    f"BEGIN IMMEDIATE; {schema} PRAGMA user_version = {FORMAT}; COMMIT;"
                )

    def _record(self, kind: type[R], row: sqlite3.Row) -> R:
        cells = dict(row)
        try:
            for name in _JSON_COLUMNS.intersection(cells):
                cells[name] = cells[name] and msgspec.json.decode(cells[name])
            return msgspec.convert(cells, kind, strict=False)
        except msgspec.DecodeError as error:
            raise StoreError(f"{self.path} has a damaged row in {_TABLES[kind]}: {error}") from None

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeEncodeError, OverflowError) as error:
            raise StoreError(f"cannot {verb} {self.path}: {error}") from error


def _cells(columns: dict[str, object]) -> list[object]:
    return [
        msgspec.json.encode(value).decode()
        if name in _JSON_COLUMNS and value is not None
        else value
        for name, value in columns.items()
    ]
