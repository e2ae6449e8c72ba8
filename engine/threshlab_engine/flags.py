"""Reasons to distrust a threshold, each with one sentence for the experimenter."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import structs

from threshlab_engine.posterior import Belief
from threshlab_engine.resolving import given
from threshlab_protocol.messages.engine import Estimate, Trial
from threshlab_protocol.messages.procedure import Procedure

Flags = Iterator[tuple[str, str]]

_EARLY_TRIALS = 5
GUESS = 2.0
OUT = 0.3


def flagged(estimate: Estimate, flags: Mapping[str, str]) -> Estimate:
    """The estimate with these flags added to its own."""
    if not flags:
        return estimate
    merged = dict(flags) | dict(zip(estimate.flags, estimate.messages, strict=True))
    return structs.replace(estimate, flags=tuple(merged), messages=tuple(merged.values()))


def diagnose(
    procedure: Procedure, trials: Sequence[Trial], belief: Belief, estimate: Estimate, *, done: bool
) -> dict[str, str]:
    flags = dict(_guessing(procedure, trials, belief))
    flags.update(_out_of_range(procedure, trials, belief, estimate, done=done))
    return flags


def _guessing(procedure: Procedure, trials: Sequence[Trial], belief: Belief) -> Flags:
    yield from ()


def _out_of_range(
    procedure: Procedure, trials: Sequence[Trial], belief: Belief, estimate: Estimate, *, done: bool
) -> Flags:
    if 1 - belief.share_below(procedure.high) > OUT or given(estimate.threshold) > procedure.high:
        yield "not-reached", "The threshold seems to lie above the range."
    elif belief.share_below(procedure.low) > OUT or given(estimate.threshold) < procedure.low:
        yield "not-bracketed", "The threshold seems to lie below the range."
