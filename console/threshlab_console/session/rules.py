"""What a plan's rules make of the blocks so far. Nothing here touches a booth or the store."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from threshlab_console.experiments import Setup
from threshlab_console.session.plan import Agree, Item, SensationLevel
from threshlab_console.store import BlockRow
from threshlab_console.store.records import Role
from threshlab_protocol.errors import InvalidError

Thresholds = Callable[[], Sequence[float | None]]
"""An item's pooled threshold on each track, or None where it has none. It asks an engine."""


@dataclass(frozen=True)
class Ending:
    state: Literal["done", "screened-out", "stopped"]
    reason: str = ""


def wanted(item: Item, blocks: Sequence[BlockRow]) -> int:
    """How many test blocks the item is to have, given its own blocks so far."""
    total, had = item.blocks, 0
    for block in blocks:
        had += block.role == "test" and block.state != "repeated"
        # One that is added comes on top of those that a disagreement had called for.
        if block.added:
            total = max(total, had) + block.added
    return total


def with_role(blocks: Sequence[BlockRow], role: Role) -> list[BlockRow]:
    """A skipped block uses up its place in the plan. A repeated one does not."""
    return [block for block in blocks if block.role == role and block.state != "repeated"]


def next_role(
    item: Item, blocks: Sequence[BlockRow], thresholds: Thresholds
) -> Role | Ending | None:
    """The item's next block, given its own blocks so far; None once it needs no more."""
    rules = item.rules
    if item.setups[0].practice and not with_role(blocks, "practice"):
        return "practice"
    if rules.train and not _trained(training := with_role(blocks, "training"), rules.train.until):
        if len(training) < rules.train.max_blocks:
            return "training"
        if rules.train.otherwise == "stop":
            return Ending(
                "screened-out",
                f"{item.step}: the threshold was not down to {rules.train.until:g}"
                f" {item.setups[0].unit} after {len(training)} blocks of training",
            )
    tests = with_role(blocks, "test")
    if len(tests) < wanted(item, blocks):
        return "test"
    extra = len(tests) - item.blocks - sum(block.added for block in blocks)
    if rules.agree and extra < rules.agree.max_extra and not _agree(item, tests, rules.agree):
        return "test"
    if rules.screen and not _all_at_most(thresholds(), rules.screen.at_most):
        return Ending(
            "screened-out",
            f"{item.step}: the screening asks for thresholds of at most {rules.screen.at_most:g}"
            f" {item.setups[0].unit}",
        )
    unchecked = rules.check and not with_role(blocks, "check")
    return "check" if unchecked and any(each is not None for each in thresholds()) else None


def reference(items: Sequence[Item], rule: SensationLevel, setup: Setup) -> tuple[int, int]:
    """The item and the track, both from 0, whose threshold is 0 dB SL for `setup`."""
    ear, frequency = setup.parameters.get("ear"), setup.parameters.get("frequency")
    found = [
        (index, track)
        for index, item in enumerate(items)
        for track, other in enumerate(item.setups)
        if item.step == rule.of
        and other.unit in ("dB SPL", "dB HL")
        and other.parameters.get("ear") == ear
        and (frequency is None or other.parameters.get("frequency", frequency) == frequency)
    ]
    if len(found) != 1:
        where = f"ear = {ear}" + (f" and frequency = {frequency}" if frequency else "")
        raise InvalidError(
            f"sensation_level needs one threshold in dB SPL or dB HL with {where},"
            f" and step {rule.of!r} measures {len(found) or 'none'}"
        )
    return found[0]


def _all_at_most(thresholds: Sequence[float | None], limit: float) -> bool:
    return all(each is not None and each <= limit for each in thresholds)


def _trained(training: Sequence[BlockRow], until: float) -> bool:
    if not training:
        return False
    last = training[-1]
    reached = _all_at_most([track.result.threshold for track in last.tracks], until)
    return last.state == "skipped" or reached


def _agree(item: Item, tests: Sequence[BlockRow], rule: Agree) -> bool:
    """Whether, on every track, as many blocks as were planned lie close enough together."""
    for index, setup in enumerate(item.setups):
        results = [block.tracks[index].result.threshold for block in tests if block.counts]
        found = sorted(each for each in results if each is not None)
        is_log = setup.procedure.scale == "log"
        ends = zip(found, found[item.blocks - 1 :], strict=False)
        if not any((top / low if is_log else top - low) <= rule.within for low, top in ends):
            return False
    return True
