"""What a console asks a booth, and what it hears back.

Audio travels beside a message, in a frame of its own: float32 pascals, left and right interleaved.
Every time is in seconds on the booth's own monotonic clock. A refusal's code is one of `Refusal`.
"""

from typing import Literal

from threshlab_protocol.messages import Message, Record

Refusal = Literal[
    "busy",  # Another holder has the lease, or another presentation is not yet acknowledged.
    "no-lease",  # The lease lapsed, or the booth restarted: acquire it again.
    "expired",  # The presentation arrived after its expiry.
    "unknown-presentation",
    "unsafe",  # Over the ceiling, or NaN, DC or clipping.
    "dose",  # It would pass the subject's daily dose.
    "no-device",
    "silenced",  # Someone sent `Silence`: nothing plays until the holder acquires again.
]

FULL_SCALE_DB_SPL = 100.0
"""The level that an uncalibrated booth takes a full-scale sine to have."""


class Calibration(Record, frozen=True, kw_only=True):
    id: str  # Changes whenever what reaches the ear would.
    date: str
    headphones: str
    # (Hz, dB SPL at 0 dB HL). A frequency that is not here has no dB HL in this booth.
    retspl: tuple[tuple[float, float], ...] = ()


class BoothInfo(Record, frozen=True, kw_only=True):
    name: str
    device: str
    rate_hz: int
    virtual: bool
    calibration: Calibration | None
    ceiling_db_spl: float
    floor_db_spl: float  # The quietest tone that the output resolves.


class BoothStatus(Message, frozen=True, kw_only=True):
    info: BoothInfo
    boot_id: str
    now_s: float
    state: Literal["idle", "prompting", "playing", "answering", "silenced", "no-device"]
    held_by: str | None = None  # The holder's `label`.
    called: bool = False  # The subject pressed the call key; the next `Show` or `Prompt` clears it.
    dose: float = 0.0  # The subject's share of a day's dose.
    problem: str | None = None


class Result(Record, frozen=True, kw_only=True):
    """How a presentation or a prompt ended. The booth keeps it until it is acknowledged."""

    id: str
    outcome: Literal["answered", "timeout", "spoiled"]
    key: str | None = None
    by: Literal["subject", "experimenter", "simulated"] | None = None
    response_time_s: float | None = None  # From the true onset.
    onset_s: float | None = None
    late_s: float = 0.0  # How long after its planned time the sound began.
    underruns: int = 0
    dose: float = 0.0  # What this presentation, and the background since the last, added.
    reason: str | None = None  # Why it was spoiled.


class Acquire(Message, frozen=True, kw_only=True):
    """Take the booth. The same `holder` may take it again at once, and gets a new lease."""

    holder: str  # A secret of the session, the same when it resumes.
    label: str  # What other consoles see. It never names the subject.
    subject: str  # An opaque token that the dose is kept under.
    dose: float = 0.0  # The subject's total today, from all booths.
    lease_s: float = 5.0


class Lease(Message, frozen=True, kw_only=True):
    """Every request that carries `lease` renews it. A lease dies with the booth's process."""

    lease: str
    status: BoothStatus
    kept: Result | None = None  # This holder's result that was never acknowledged.


class Renew(Message, frozen=True, kw_only=True):
    """Answered with a `BoothStatus`."""

    lease: str


class Release(Message, frozen=True, kw_only=True):
    """Fade out, give the booth up, and leave `text` on its screen. Answered with `Ok`."""

    lease: str
    text: str = ""


class Check(Message, frozen=True):
    """Would the booth play this audio? It makes no sound, and needs no lease."""


class Checked(Message, frozen=True, kw_only=True):
    level_db_spl: float  # The loudest 50 ms in either ear, the background left out.
    headroom_db: float  # The gain that would reach the first limit; below 0, it is over.
    problem: str | None = None


class Marker(Record, frozen=True, kw_only=True):
    """One interval of a trial, for the subject's lights."""

    label: str
    start: int  # In samples.
    end: int


class Present(Message, frozen=True, kw_only=True):
    """Play the audio and wait for a key. Answered at once with a `BoothStatus`; then `Collect`.

    An `id` plays once: sent again, it is accepted and changes nothing.
    """

    lease: str
    boot_id: str
    id: str
    expires_s: float
    markers: tuple[Marker, ...] = ()
    keys: tuple[str, ...]  # Those that count: "1".."9"; in yes/no, "1" is yes and "0" is no.
    answer_from: int  # The sample from which a key counts.
    timeout_s: float | None = None  # After the sound's end.
    pause_s: float = 0.0  # From the last response to this onset.
    question: str = ""
    progress: float = 0.0


class Prompt(Message, frozen=True, kw_only=True):
    """Show `text` until the subject presses any key. Answered and collected like `Present`."""

    lease: str
    id: str
    text: str


class Collect(Message, frozen=True, kw_only=True):
    """Answered as soon as the result exists, or after `wait_s` with none."""

    lease: str
    id: str
    wait_s: float = 0.0


class Collected(Message, frozen=True, kw_only=True):
    status: BoothStatus
    result: Result | None


class Press(Message, frozen=True, kw_only=True):
    """Answer in the subject's place. Answered with `Ok`.

    A simulated press is held until answers count, and a virtual booth skips ahead to that moment.
    """

    lease: str
    id: str
    key: str
    by: Literal["experimenter", "simulated"]


class Cancel(Message, frozen=True, kw_only=True):
    """End a presentation or prompt now, as spoiled unless it has a result. Answered with `Ok`."""

    lease: str
    id: str


class Acknowledge(Message, frozen=True, kw_only=True):
    """The result is on disk: forget it, and show the feedback. Answered with `Ok`."""

    lease: str
    id: str
    correct: bool | None = None


class Show(Message, frozen=True, kw_only=True):
    """Put `text` on the subject's screen until the next trial or prompt. Answered with `Ok`."""

    lease: str
    text: str


class Background(Message, frozen=True, kw_only=True):
    """Loop the audio under the trials; with no audio, fade it out. Answered with `Ok`."""

    lease: str


class Silence(Message, frozen=True):
    """Fade out now, whoever holds the booth. Answered with `Ok`."""
