"""A real console on a pseudo-terminal, with a clock on what it writes."""

import fcntl
import os
import re
import select
import struct
import sys
import tempfile
import termios
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tests.jack_rig import OnTerminal

COLUMNS, ROWS = 200, 50
_ESCAPES = re.compile(rb"\x1b\[[0-?]*[@-~]")


class Timed(OnTerminal):
    """It keeps only what was written since the last key, and reads only while it waits."""

    def __init__(self, command: Sequence[object]) -> None:
        super().__init__([*map(str, command)], {"TERM": "xterm-256color", "COLORTERM": "truecolor"})
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))

    def idle(self, seconds: float) -> None:
        deadline_s = time.perf_counter() + seconds
        while (left_s := deadline_s - time.perf_counter()) > 0:
            self._take(left_s)

    def until(self, pattern: str, timeout_s: float = 60) -> float:
        """When `pattern` is next written."""
        wanted, written = re.compile(pattern.encode()), b""
        deadline_s = time.perf_counter() + timeout_s
        while (now_s := time.perf_counter()) < deadline_s:
            written = written[-8192:] + self._take(deadline_s - now_s)
            read_s = time.perf_counter()
            if wanted.search(_ESCAPES.sub(b"", written)):
                return read_s
        raise TimeoutError(f"no {pattern!r} in {_ESCAPES.sub(b'', written)[-2000:]!r}")

    def delay(self, keys: str, pattern: str, keyboard: OnTerminal | None = None) -> float:
        """Seconds from typing `keys` to `pattern` on the screen."""
        began_s = time.perf_counter()
        (keyboard or self).type(keys)
        return self.until(pattern) - began_s

    def close(self) -> None:
        # The console cannot end while nobody reads what it writes.
        self.process.terminate()
        deadline_s = time.perf_counter() + 30
        while self.process.poll() is None and time.perf_counter() < deadline_s:
            self.idle(0.05)
        super().close()

    def _take(self, wait_s: float) -> bytes:
        ready, _, _ = select.select([self._master], [], [], wait_s)
        return os.read(self._master, 1 << 16) if ready else b""

    def _read(self) -> None:
        pass


@contextmanager
def scratch_home() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        os.environ["THRESHLAB_HOME"] = name
        try:
            yield Path(name)
        finally:
            del os.environ["THRESHLAB_HOME"]


def lab(data: Path, booths: int, pace_s: float, *, blocks: int, by_hand: str = "") -> Timed:
    """A console with a simulated session in each virtual booth, and one with none in `by_hand`."""
    return Timed([sys.executable, "-m", __name__, data, booths, pace_s, blocks, by_hand])


def _serve(data: str, booths: str, pace_s: str, blocks: str, by_hand: str) -> None:
    from threshlab_console.session import Listener, Programs, Session, load_plan
    from threshlab_console.store import Subject
    from threshlab_console.ui import run_console

    def session(booth: str, name: str, settings: dict[str, object], pace: float | None) -> Session:
        plan = load_plan(name, {"blocks": int(blocks)} | settings)
        listener = None if pace is None else Listener(pace_s=pace)
        subject = Subject(id=f"s-{booth}")
        return Session.create(
            Path(data), subject=subject, plan=plan, booth=booth, listener=listener
        )

    names = [f"virtual-{number}" for number in range(1, int(booths) + 1)]
    mix = ["pitch-tone", "absolute-threshold", "gap-detection", "intensity-noise"]
    brief = {"duration": 30, "isi_ms": 0}
    with Programs() as programs:
        for name in names:
            programs.booth(name)
        if float(pace_s):
            # People do not keep step with each other.
            paces = [float(pace_s) * (0.8 + 0.4 * k / len(names)) for k in range(len(names))]
            sessions = [session(name, mix[k % 4], {}, paces[k]) for k, name in enumerate(names)]
        else:
            sessions = [session(name, mix[k % 2], brief, 0.0) for k, name in enumerate(names)]
        if by_hand:
            sessions.append(session(by_hand, mix[1], brief | {"trials": 100}, None))
        run_console(Path(data), programs, booths=names, sessions=sessions)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
