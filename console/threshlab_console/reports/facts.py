"""What every table and report says about a track, worked out in one place."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from threshlab_console.session.pooling import Engine, Member, pool
from threshlab_console.store import BlockRow, Store
from threshlab_protocol.errors import InvalidError
from threshlab_protocol.messages.engine import Estimate, Pooled

UNNAMED = "imported"  # The experiment of an import whose owner did not name it.

_LEVEL_IN_CONDITION = re.compile(r"(\b\w*level\w*=[-+.\de]+)(?=,|$)")
_UNFINISHED = {"open": "unfinished", "skipped": "skipped", "repeated": "repeated"}


class Design(NamedTuple):
    """How a track was measured. Of an import, only what its owner said is known."""

    method: str | None
    task: str | None
    scale: str | None
    p_target: float | None


class Measure(NamedTuple):
    """What a track measures. Thresholds of different measures never stand in one list."""

    experiment: str
    condition: str
    unit: str
    simulated: bool


def measure(member: Member) -> Measure:
    track = member.track
    return Measure(track.experiment, condition(member), track.unit, member.session.simulated)


def design(member: Member) -> Design:
    setup, settings = member.track.setup, member.block.settings
    if setup is None:
        return Design(*map(settings.get, Design._fields))
    procedure = setup.procedure
    if member.block.kind == "fixed":
        return Design(None, procedure.task, procedure.scale, procedure.p_target)
    # An audiogram's method is its block's, and a method may report another point than it tracks.
    method = settings.get("method", procedure.method)
    p_target = member.track.result.p_target or procedure.p_target
    return Design(method, procedure.task, procedure.scale, p_target)


def condition(member: Member) -> str:
    """Its label, in which no level of an uncalibrated booth can pass for dB SPL."""
    if is_uncalibrated(member):
        return _LEVEL_IN_CONDITION.sub(r"\1 nominal", member.track.condition)
    return member.track.condition


def is_uncalibrated(member: Member) -> bool:
    return member.session.booth_info is not None and not member.session.calibrated


def status(block: BlockRow) -> str:
    """In one word: that the block is finished, or why it does not count."""
    if block.role != "test":
        return block.role
    return _UNFINISHED.get(block.state, "finished" if block.excluded is None else "excluded")


def pooled(group: Sequence[Member], store: Store, engine: Engine) -> Pooled:
    """With its estimate as it is to be shown. A group that is too large costs only its own row."""
    try:
        found = pool(group, store, engine)
    except InvalidError as error:
        estimate = Estimate(threshold=None, flags=("not-pooled",), messages=(f"{error}.",))
        return Pooled(estimate=estimate, spread=None, d_prime=None)
    estimate = group[0].track.reported(found.estimate)
    if estimate.threshold is None:
        return Pooled(estimate=estimate, spread=None, d_prime=None)
    return Pooled(estimate=estimate, spread=found.spread, d_prime=found.d_prime, curve=found.curve)
