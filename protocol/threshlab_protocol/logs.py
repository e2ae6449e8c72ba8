"""Each program's log, in the home folder. Log ids and causes, never a subject's name."""

import logging
import math
import os
import time
from contextlib import suppress
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path

from threshlab_protocol.home import home

MAX_BYTES = 2_000_000
OLD_FILES = 4
PACKAGES = ["threshlab", *(f"threshlab_{p}" for p in ("protocol", "engine", "audio", "console"))]


def log_path(program: str) -> Path:
    return home() / "logs" / f"{program}.log"


def start_logging(program: str) -> None:
    """Send `logging.getLogger(__name__)` of every threshlab module to `log_path(program)`."""
    path = log_path(program)
    with suppress(OSError):
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
    handler = _PrivateLog(path, maxBytes=MAX_BYTES, backupCount=OLD_FILES, delay=True)
    layout = "%(asctime)s %(process)d %(levelname)s %(name)s: %(message)s"
    handler.setFormatter(logging.Formatter(layout, "%Y-%m-%dT%H:%M:%S%z"))
    for package in PACKAGES:
        logger = logging.getLogger(package)
        for earlier in logger.handlers:
            earlier.close()
        logger.handlers = [handler]
        logger.setLevel(logging.INFO)


class Throttled:
    """Warns once a second at most, so that a flood cannot push a session out of the log."""

    def __init__(self, logger: logging.Logger) -> None:
        self._logger = logger
        self._last_s = -math.inf
        self._skipped = 0

    def warning(self, message: str, *args: object, exc_info: bool = False) -> None:
        if time.monotonic() - self._last_s < 1:
            self._skipped += 1
            return
        more = f" (after {self._skipped} more, not logged)" if self._skipped else ""
        self._logger.warning(message + more, *args, exc_info=exc_info)
        self._last_s, self._skipped = time.monotonic(), 0


class _PrivateLog(RotatingFileHandler):
    def _open(self) -> TextIOWrapper:
        return open(
            self.baseFilename,
            "a",
            encoding="utf-8",
            errors="backslashreplace",
            opener=lambda path, flags: os.open(path, flags, 0o600),
        )

    def shouldRollover(self, record: logging.LogRecord) -> int:
        # Several processes share a log, so another may have rotated this file away.
        stream, self.stream = self.stream, self._open()
        if stream:
            stream.close()
        return super().shouldRollover(record)

    def handleError(self, record: logging.LogRecord) -> None:
        """A full or read-only disk must not stop the program, or write over its screen."""
