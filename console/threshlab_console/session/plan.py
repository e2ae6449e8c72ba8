"""A visit as it is stored with its session, and the order in which one subject meets it."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, TypeVar

from msgspec import Meta
from msgspec.structs import replace

from threshlab_console.experiments import Setup
from threshlab_console.session.seeds import Draw, generator
from threshlab_protocol.messages import Record

Order = Literal["fixed", "shuffled", "latin-square"]
BlockLimit = Annotated[int, Meta(ge=1, le=100)]

T = TypeVar("T")


class SensationLevel(Record, frozen=True, kw_only=True):
    """Set `level` to `db` above the threshold that the step `of` found in the same ear."""

    db: float
    of: str


class Train(Record, frozen=True, kw_only=True):
    """Before the blocks that count, repeat blocks until a threshold is at most `until`."""

    until: float
    max_blocks: BlockLimit = 5
    otherwise: Literal["stop", "go-on"] = "stop"


class Agree(Record, frozen=True, kw_only=True):
    """Add blocks until the planned number lie `within` of each other: a ratio on a log scale."""

    within: Annotated[float, Meta(gt=0)]
    max_extra: BlockLimit = 2


class Screen(Record, frozen=True, kw_only=True):
    """End the visit unless every threshold of the step is `at_most` this."""

    at_most: float


class Rules(Record, frozen=True, kw_only=True):
    sensation_level: SensationLevel | None = None
    train: Train | None = None
    agree: Agree | None = None
    check: Annotated[int, Meta(ge=0, le=1000)] = 0  # Trials at the threshold that was found.
    screen: Screen | None = None
    carry_prior: bool = False  # Each block starts from what the one before it found.


class Break(Record, frozen=True, kw_only=True):
    minutes: Annotated[float, Meta(ge=0, le=600)] = 0.0  # Before a key may end it.
    text: str = ""


class Item(Record, frozen=True, kw_only=True):
    """What a run of blocks measures: one condition, or several as interleaved tracks."""

    step: str
    kind: str = "adaptive"
    setups: tuple[Setup, ...]
    conditions: tuple[str, ...]
    settings: dict[str, Any] = {}  # noqa: RUF012 (msgspec copies it)
    rules: Rules = Rules()
    block_s: float = 0.0  # How long a block is expected to take.
    breaks: tuple[Break, ...] = ()  # Those that come just before it, once it is scheduled.

    @property
    def blocks(self) -> int:
        return self.setups[0].blocks


class Step(Record, frozen=True, kw_only=True):
    items: tuple[Item, ...] = ()
    rest: Break | None = None
    order: Order = "fixed"  # Of its items.
    fixed: bool = False  # It keeps its place whatever the plan's order.


class Plan(Record, frozen=True, kw_only=True):
    title: str
    description: str = ""
    order: Order = "fixed"
    steps: tuple[Step, ...]

    @property
    def items(self) -> list[Item]:
        return [item for step in self.steps for item in step.items]

    @property
    def duration_s(self) -> float:
        """With no added block, and one block of any training."""
        total = sum(60 * step.rest.minutes for step in self.steps if step.rest)
        for item in self.items:
            trial_s = item.block_s / sum(setup.procedure.most_trials for setup in item.setups)
            singles = len(item.setups) * (item.setups[0].practice + item.rules.check)
            total += item.block_s * (item.blocks + bool(item.rules.train)) + trial_s * singles
        return total

    def schedule(self, *, seed: int, turn: int) -> list[Item]:
        """The items in the order of one session."""
        free = [step for step in self.steps if not step.fixed]
        moved = iter(_ordered(free, self.order, seed=seed, turn=turn, place=0))
        items: list[Item] = []
        breaks: tuple[Break, ...] = ()
        for place, planned in enumerate(self.steps, 1):
            step = planned if planned.fixed else next(moved)
            breaks += (step.rest,) if step.rest else ()
            for item in _ordered(step.items, step.order, seed=seed, turn=turn, place=place):
                items.append(replace(item, breaks=breaks))
                breaks = ()
        return items


def latin_row(size: int, turn: int) -> list[int]:
    """A row of Williams's (1949) square, in which each entry follows each other equally often.

    That takes `size` rows if `size` is even, and those and their mirror images if it is odd.
    """
    zigzag = [(k + 1) // 2 if k % 2 else -(k // 2) for k in range(size)]
    row = [(entry + turn) % size for entry in zigzag]
    return row[::-1] if size % 2 and turn // size % 2 else row


def _ordered(entries: Sequence[T], order: Order, *, seed: int, turn: int, place: int) -> list[T]:
    if order == "fixed" or not entries:
        return list(entries)
    if order == "latin-square":
        return [entries[k] for k in latin_row(len(entries), turn)]
    return [entries[k] for k in generator(seed, Draw.ORDER, place).permutation(len(entries))]
