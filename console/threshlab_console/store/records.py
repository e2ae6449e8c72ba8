"""The store's rows. Each field is a column of the same name, and docs/store.md explains it."""

from datetime import datetime
from typing import Any, Literal, overload

from msgspec.structs import replace

from threshlab_console.experiments.setup import Setup
from threshlab_protocol.errors import InvalidError
from threshlab_protocol.messages import Record
from threshlab_protocol.messages.booth import BoothInfo
from threshlab_protocol.messages.engine import Estimate

NO_NUMBER = frozenset({"not-reached", "guessing", "no-response"})
"""Flags that say there is no threshold: whatever number a method gave is not reported."""

MAX_ID_LENGTH = 100
MAX_TEXT_LENGTH = 10_000

# "open" is running, or interrupted: only the session's lock tells which.
SessionState = Literal["open", "stopped", "done", "screened-out"]
Role = Literal["test", "training", "practice", "check"]


def now() -> str:
    """Local time with its offset, so that the first ten characters are the lab's own date."""
    return datetime.now().astimezone().isoformat(timespec="milliseconds")


class Subject(Record, frozen=True, kw_only=True):
    id: str
    name: str = ""
    sex: str = ""
    age: float | None = None
    note: str = ""

    def __post_init__(self) -> None:
        if not self.id or self.id != self.id.strip() or not self.id.isprintable():
            raise InvalidError(
                f"a subject's id must be printable text with no space around it, not {self.id!r}"
            )
        if len(self.id) > MAX_ID_LENGTH:
            raise InvalidError(f"a subject's id is limited to {MAX_ID_LENGTH} characters")
        if max(map(len, (self.name, self.sex, self.note))) > MAX_TEXT_LENGTH:
            raise InvalidError(f"a name or note is limited to {MAX_TEXT_LENGTH:,} characters")
        if self.age is not None and not 0 <= self.age <= 130:
            raise InvalidError(f"age must be from 0 to 130 years, not {self.age:g}")


class SessionRow(Record, frozen=True, kw_only=True):
    id: int = 0
    subject: str
    age: float | None = None
    started: str
    title: str
    booth: str  # As it was asked for: "virtual", "local", a name or an address.
    booth_info: BoothInfo | None = None  # Unknown until the booth has answered, and in an import.
    simulated: bool = False
    listener: dict[str, Any] | None = None
    plan: dict[str, Any] | None = None
    seed: int = 0
    turn: int = 0  # The subject's row in a Latin square, from 0.
    holder: str = ""
    state: SessionState = "open"
    reason: str = ""
    version: str = ""
    source: str | None = None  # An import's fingerprint.

    @property
    def booth_name(self) -> str:
        return self.booth_info.name if self.booth_info else self.booth

    @property
    def calibrated(self) -> bool:
        return bool(self.booth_info and self.booth_info.calibration)


class Note(Record, frozen=True, kw_only=True):
    session: int
    at: str
    by: Literal["experimenter", "threshlab"]
    text: str


class TrackRow(Record, frozen=True, kw_only=True):
    """Stored values are as the procedure saw them. People see them through `shown`."""

    block: int = 0
    number: int  # From 1.
    experiment: str
    condition: str = ""
    unit: str  # Of shown values.
    offset_db: float = 0.0  # From nominal dB SPL to dB FS, in an uncalibrated booth.
    setup: Setup | None = None  # Unknown in an import.
    estimate: Estimate | None = None

    @overload
    def shown(self, value: float) -> float: ...
    @overload
    def shown(self, value: None) -> None: ...
    def shown(self, value: float | None) -> float | None:
        return None if value is None else value + self.offset_db

    def reported(self, estimate: Estimate | None) -> Estimate:
        """An estimate of this track as it is to be shown: in `unit`, and with no false number."""
        if estimate is None:
            return Estimate(threshold=None)
        if NO_NUMBER.intersection(estimate.flags):
            # "No response" does say what level the threshold lies above.
            above = self.shown(estimate.low) if "no-response" in estimate.flags else None
            return replace(estimate, threshold=None, low=above, high=None)
        return replace(
            estimate,
            threshold=self.shown(estimate.threshold),
            low=self.shown(estimate.low),
            high=self.shown(estimate.high),
        )

    @property
    def result(self) -> Estimate:
        return self.reported(self.estimate)


class BlockRow(Record, frozen=True, kw_only=True):
    id: int = 0
    session: int
    number: int  # From 1.
    item: int = 0  # Its place in the session's schedule.
    step: str = ""
    kind: str = "adaptive"
    role: Role = "test"
    settings: dict[str, Any] = {}  # noqa: RUF012 (msgspec copies it)
    state: Literal["open", "done", "skipped", "repeated"] = "open"
    added: int = 0  # Further blocks that the experimenter asked for during this one.
    excluded: str | None = None  # The reason.
    tracks: tuple[TrackRow, ...] = ()

    @property
    def counts(self) -> bool:
        """Whether its trials belong in the subject's pooled threshold."""
        return self.role == "test" and self.state == "done" and self.excluded is None


class Attempt(Record, frozen=True, kw_only=True):
    """One presentation. A trial has one scored attempt, after any that were spoiled or missed."""

    id: int = 0
    block: int
    trial: int  # From 1, through the whole block.
    attempt: int = 1
    track: int = 1
    value: float | None  # None is silence.
    catch: bool = False
    target: int | None = None
    presentation: str | None = None
    sha256: str | None = None  # Of the buffer as it was sent.
    at: str | None = None
    status: Literal["pending", "scored", "spoiled", "missed"] = "pending"
    response: bool | None = None  # Correct, or "yes".
    key: str | None = None
    answered_by: str | None = None
    response_time_s: float | None = None
    onset_s: float | None = None
    late_s: float | None = None
    underruns: int | None = None
    dose: float | None = None
    reason: str | None = None
    # The track's running estimate after this trial.
    threshold: float | None = None
    low: float | None = None
    high: float | None = None
    false_alarm_rate: float | None = None
