"""The settings of an adaptive procedure: the same keys in Python, TOML, the wire and the store."""

import math
from typing import Annotated, Any, Literal

from msgspec import Meta, structs

from threshlab_protocol.errors import InvalidError
from threshlab_protocol.messages import Record, procedure_checks, procedure_defaults
from threshlab_protocol.messages.procedure_checks import MAX_HYPOTHESES, MAX_TRIALS, keys_of
from threshlab_protocol.messages.procedure_defaults import default_p_target, sweetpoint

__all__ = [
    "MAX_HYPOTHESES",
    "MAX_TRIALS",
    "Function",
    "Method",
    "Procedure",
    "Scale",
    "Task",
    "default_p_target",
    "keys_of",
    "sweetpoint",
]

Task = Literal["yes-no", "2afc", "3afc", "4afc", "5afc", "6afc", "7afc", "8afc", "9afc"]
Scale = Literal["linear", "log"]
Function = Literal["logistic", "weibull", "gaussian"]
Method = Literal["bayes", "green", "quest", "best-pest", "pest", "staircase", "limits", "constant"]
Numbers = tuple[float, ...]


def _is(description: str) -> Meta:
    return Meta(description=description)


class Procedure(Record, frozen=True, kw_only=True, cache_hash=True):
    """None stands for a default that depends on other keys; `resolved` fills those in.

    Slopes, widths and standard deviations are on the track's axis: log10 units on a log scale.
    """

    low: Annotated[float, _is("The hardest value searched")]
    high: Annotated[float, _is("The easiest value searched")]
    method: Annotated[Method, _is("How values are chosen and the threshold is found")] = "bayes"
    task: Annotated[Task, _is("Yes/no, or a forced choice among n intervals")] = "3afc"
    scale: Annotated[Scale, _is("The axis on which the range is searched")] = "linear"
    function: Annotated[Function | None, _is("The assumed psychometric function")] = None
    slope: Annotated[float | None, _is("The assumed logistic slope, per (log10) unit")] = None
    lapse: Annotated[float | None, _is("The assumed lapse rate")] = None
    p_target: Annotated[float | None, _is("The proportion tracked and reported")] = None
    start: Annotated[float | None, _is("The first value")] = None
    trials: Annotated[int | None, _is("Block length; with a stop rule, the most")] = None
    catch_rate: Annotated[float | None, _is("The share of catch trials, in yes/no")] = None
    catch: Annotated[Literal["silent", "lowest"], _is("What a catch trial presents")] = "silent"
    repeat_first: Annotated[bool, _is("Repeat the first trial until it is right")] = False
    hypotheses: Annotated[int | None, _is("How many hypotheses lie over low..high")] = None
    midpoints: Annotated[Numbers | None, _is("The hypotheses' midpoints, listed")] = None
    seed: Annotated[int, _is("Decides catch trials and shuffles")] = 0

    min_trials: Annotated[int | None, _is("No stop rule ends the block sooner")] = None
    stop_width: Annotated[float | None, _is("Stop once the interval is this narrow")] = None
    stop_variance: Annotated[
        float | None, _is("Stop once the variance of the last 10 estimates is this low")
    ] = None

    prior_mean: Annotated[float | None, _is("The threshold expected beforehand")] = None
    prior_sd: Annotated[float | None, _is("The SD of that prior, in (log10) units")] = None

    down: Annotated[int | None, _is("Right answers in a row for a step down")] = None
    up: Annotated[int | None, _is("Wrong answers in a row for a step up")] = None
    steps: Annotated[Numbers | None, _is("Step sizes, first to last")] = None
    step_kind: Annotated[Literal["add", "factor"] | None, _is("How a step is taken")] = None
    step_reversals: Annotated[
        tuple[int, ...] | None, _is("Reversals spent at each step size but the last")
    ] = None
    reversals: Annotated[int | None, _is("Stop after this many reversals")] = None
    last_reversals: Annotated[int | None, _is("How many reversals give the threshold")] = None
    min_step: Annotated[float | None, _is("Stop when a smaller step is called for")] = None
    max_step: Annotated[float | None, _is("Doubling never goes beyond this step")] = None
    wald: Annotated[float | None, _is("The deviation limit W of Wald's test")] = None
    series: Annotated[int | None, _is("How many descending and ascending series")] = None
    values: Annotated[Numbers | None, _is("The values presented, each equally often")] = None

    def __post_init__(self) -> None:
        procedure_checks.check(self)

    @property
    def intervals(self) -> int:
        return 1 if self.task == "yes-no" else int(self.task[0])

    @property
    def chance(self) -> float:
        """How often a listener who hears nothing is right; 0 in yes/no."""
        return 0.0 if self.task == "yes-no" else 1 / self.intervals

    @property
    def span(self) -> float:
        """The width of the range, on the track's axis."""
        return self.to_axis(self.high) - self.to_axis(self.low)

    @property
    def most_trials(self) -> int:
        return self.trials or procedure_defaults.trials(self)

    def to_axis(self, value: float) -> float:
        return math.log10(value) if self.scale == "log" else value

    def from_axis(self, position: float) -> float:
        # No estimate beyond 1e±300 means anything, and the power would overflow.
        return 10.0 ** min(max(position, -300), 300) if self.scale == "log" else position

    def resolved(self) -> "Procedure":
        """A copy with every default filled in. Keys that its method does not use stay None."""
        return self.changed(**procedure_defaults.missing(self))

    def changed(self, **keys: Any) -> "Procedure":
        """A checked copy with other values for some keys."""
        return Procedure(**structs.asdict(self) | keys)

    def capped(self, high: float) -> "Procedure":
        """A copy that never presents more than `high`, such as the most a booth can play."""
        keys: dict[str, Any] = {"high": min(self.high, high)}
        if self.start is not None:
            keys["start"] = min(self.start, high)
        if self.values is not None:
            keys["values"] = tuple(value for value in self.values if value <= high)
            if not keys["values"]:
                raise InvalidError(f"every one of the values is above {high:g}, the most allowed")
        return self.changed(**keys)
