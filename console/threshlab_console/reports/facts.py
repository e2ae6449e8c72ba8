"""What every table and report says about a track, worked out in one place."""

from typing import NamedTuple

from threshlab_console.session.pooling import Member
from threshlab_console.store import BlockRow

UNNAMED = "imported"  # The experiment of an import whose owner did not name it.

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
    return Measure(track.experiment, member.condition, track.unit, member.session.simulated)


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


def status(block: BlockRow) -> str:
    """In one word: that the block is finished, or why it does not count."""
    if block.role != "test":
        return block.role
    return _UNFINISHED.get(block.state, "finished" if block.excluded is None else "excluded")
