"""What a console asks an engine about a track, and what it hears back."""

from threshlab_protocol.messages import Message, Record
from threshlab_protocol.messages.procedure import Procedure


class Trial(Record, frozen=True):
    """One scored trial. A `value` of None is silence; `response` is correct, or "yes"."""

    value: float | None
    response: bool
    catch: bool = False
    choice: int | None = None  # The interval chosen, counted from 1, where it is known.


class Estimate(Record, frozen=True, kw_only=True):
    """A threshold and its 95% interval. `messages` explains each of `flags` in one sentence."""

    threshold: float | None
    low: float | None = None
    high: float | None = None
    p_target: float | None = None
    slope: float | None = None
    false_alarm_rate: float | None = None
    flags: tuple[str, ...] = ()
    messages: tuple[str, ...] = ()


class Curve(Record, frozen=True, kw_only=True):
    x: tuple[float, ...]
    y: tuple[float, ...]


class StepRequest(Message, frozen=True, kw_only=True):
    procedure: Procedure
    history: tuple[Trial, ...] = ()
    detail: bool = False  # Also send the posterior and the current curve, for a screen.


class Step(Message, frozen=True, kw_only=True):
    """The next trial. `value` is None for a silent catch trial, and once the track is done."""

    done: bool
    value: float | None
    catch: bool = False
    estimate: Estimate
    posterior: Curve | None = None
    curve: Curve | None = None


class AdviceRequest(Message, frozen=True, kw_only=True):
    procedure: Procedure


class Advice(Message, frozen=True, kw_only=True):
    """What to reconsider before a track starts, a sentence each."""

    messages: tuple[str, ...]


class PoolRequest(Message, frozen=True, kw_only=True):
    """Several blocks of one subject and condition, each as it would be asked for its next step."""

    blocks: tuple[StepRequest, ...]


class Pooled(Message, frozen=True, kw_only=True):
    estimate: Estimate
    spread: float | None  # SD of the blocks' thresholds; of their log10 on a log scale.
    d_prime: float | None  # In yes/no, at the threshold.
    curve: Curve | None = None


class StatusRequest(Message, frozen=True):
    """Any service answers this, with an `EngineStatus` or a `BoothStatus`."""


class EngineStatus(Message, frozen=True, kw_only=True):
    version: str
    uptime_s: float
    requests: int
