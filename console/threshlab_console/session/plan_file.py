"""From what the user names, an experiment or a plan's file, to a checked `Plan`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from threshlab_console.experiments import background
from threshlab_console.experiments.timing import USUAL_RATE_HZ
from threshlab_console.session import plan, rules
from threshlab_console.session.kinds import kind_for
from threshlab_console.session.plan import Break, Item, Order, Plan, Rules, Step
from threshlab_console.session.seeds import Draw, generator
from threshlab_protocol.errors import InvalidError, unknown
from threshlab_protocol.messages import Record
from threshlab_protocol.messages.procedure import keys_of
from threshlab_protocol.settings import parse, read_toml

MAX_CONDITIONS = 500
MAX_INTERLEAVED = 16

_RULE_TABLES: dict[str, type[Record]] = {
    "sensation_level": plan.SensationLevel,
    "train": plan.Train,
    "agree": plan.Agree,
    "screen": plan.Screen,
}

Settings = Mapping[str, object]


class _PlanTable(Record, frozen=True, kw_only=True):
    title: str = ""
    description: str = ""
    order: Order = "fixed"
    set: dict[str, Any] = {}  # noqa: RUF012 (msgspec copies it)
    step: list[dict[str, Any]]


class _StepTable(Rules, frozen=True, kw_only=True):
    experiment: str
    name: str = ""
    set: dict[str, Any] = {}  # noqa: RUF012
    blocks: int | None = None
    conditions: dict[str, list[Any]] | list[dict[str, Any]] | None = None
    interleave: bool = False
    order: Order | None = None
    fixed: bool = False


def is_plan(source: str) -> bool:
    return source.lower().endswith(".toml") and "step" in read_toml(Path(source))


def load_plan(source: str, settings: Settings | None = None) -> Plan:
    """`settings` override those of every step. Both ends of every range are rendered."""
    settings = settings or {}
    if not is_plan(source):
        item = kind_for(source).plan(source, settings, folder=Path())
        return Plan(title=item.step, steps=(Step(items=(item,)),))
    path = Path(source)
    content = read_toml(path)
    with _within(source):
        table = parse(_PlanTable, content)
        steps: list[Step] = []
        for number, entry in enumerate(table.step, 1):
            with _within(f"step {number}"):
                steps.append(_step(entry, table, settings, path.parent, steps))
        if not any(step.items for step in steps):
            raise InvalidError("no step names an experiment")
        if steps[-1].rest:
            raise InvalidError("it ends with a break, which nothing follows")
        return Plan(
            title=table.title or path.stem,
            description=table.description,
            order=table.order,
            steps=_pinned(_told_apart(steps), table.order),
        )


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except InvalidError as error:
        raise InvalidError(f"{place}: {error}") from None


def _step(
    entry: dict[str, Any], top: _PlanTable, settings: Settings, folder: Path, earlier: list[Step]
) -> Step:
    if "break" in entry:
        keys = {"minutes" if key == "break" else key: value for key, value in entry.items()}
        return Step(rest=parse(Break, keys), fixed=True)
    table, step_rules = _tables(entry)
    before = [item for step in earlier for item in step.items]
    shared = top.set
    if table.experiment == "audiogram":
        # It has next to no key in common with the others, and `method` means something else.
        shared, settings = {}, {}
    own = shared | table.set | ({} if table.blocks is None else {"blocks": table.blocks})
    items = []
    for condition in _conditions(table, room=MAX_CONDITIONS - len(before)):
        if clash := condition.keys() & settings.keys():
            raise InvalidError(f"{clash.pop()!r} is what its conditions vary, so it cannot be set")
        chosen = own | condition | dict(settings)
        if step_rules.sensation_level and "level" in chosen:
            raise InvalidError("give level or sensation_level, not both")
        item = kind_for(table.experiment).plan(table.experiment, chosen, folder=folder)
        items.append(_ruled(replace(item, step=table.name or item.step), step_rules, before))
    return Step(
        items=(_interleaved(items),) if table.interleave else tuple(items),
        order=table.order or top.order,
        # Whatever can end the visit early is no use at its end.
        fixed=table.fixed or bool(step_rules.screen),
    )


def _tables(entry: dict[str, Any]) -> tuple[_StepTable, Rules]:
    for key, value in entry.items():
        if key not in _StepTable.__struct_fields__:
            hint = "an experiment's own settings go in set = {...}"
            raise InvalidError(f"{unknown('key', key, _StepTable.__struct_fields__)} ({hint})")
        if key in _RULE_TABLES and isinstance(value, dict):
            with _within(key):
                parse(_RULE_TABLES[key], value)
    table = parse(_StepTable, entry)
    return table, Rules(**{key: getattr(table, key) for key in Rules.__struct_fields__})


def _conditions(table: _StepTable, *, room: int) -> list[dict[str, Any]]:
    """A table of lists gives every combination; a list of tables gives just those."""
    given = [{}] if table.conditions is None else table.conditions
    count = prod(map(len, given.values())) if isinstance(given, dict) else len(given)
    if not count:
        raise InvalidError("its conditions are empty")
    if count > room:
        raise InvalidError(f"a plan is limited to {MAX_CONDITIONS} conditions")
    if isinstance(given, dict):
        return [dict(zip(given, values, strict=True)) for values in product(*given.values())]
    return given


def _ruled(item: Item, step_rules: Rules, before: Sequence[Item]) -> Item:
    setup = item.setups[0]
    if item.kind != "adaptive" and replace(step_rules, screen=None) != Rules():
        raise InvalidError(f"of a plan's rules, only screen applies to {setup.experiment}")
    if step_rules.agree and item.blocks < 2:
        raise InvalidError("agree needs at least 2 blocks")
    if step_rules.agree and setup.procedure.scale == "log" and step_rules.agree.within <= 1:
        raise InvalidError("on a log scale, agree's `within` is a ratio, and must be above 1")
    if step_rules.carry_prior and "prior_mean" not in keys_of(setup.procedure.method):
        raise InvalidError(f"carry_prior needs a method with a prior, not {setup.procedure.method}")
    if not (rule := step_rules.sensation_level):
        return replace(item, rules=step_rules)
    if "level" not in setup.parameters:
        raise InvalidError(f"{setup.experiment} has no level for sensation_level to set")
    if rule.of not in (names := [each.step for each in before]):
        raise unknown("earlier step", rule.of, dict.fromkeys(names or ["(none)"]))
    rules.reference(before, rule, setup)
    label = _with(item.conditions[0], f"level={rule.db:g} dB SL re {rule.of}")
    return replace(item, rules=step_rules, conditions=(label,))


def _interleaved(items: Sequence[Item]) -> Item:
    setups = tuple(setup for item in items for setup in item.setups)
    if items[0].kind != "adaptive" or len(setups) > MAX_INTERLEAVED:
        raise InvalidError(f"only up to {MAX_INTERLEAVED} adaptive tracks can be interleaved")
    if len({(setup.keys, setup.blocks, setup.practice) for setup in setups}) > 1:
        raise InvalidError("interleaved conditions must share their task, blocks and practice")
    maskers = [
        background(setup, rate_hz=USUAL_RATE_HZ, rng=generator(0, Draw.PROBE, 0))
        for setup in setups
    ]
    if not all(np.array_equal(np.asarray(maskers[0]), np.asarray(each)) for each in maskers):
        raise InvalidError("interleaved conditions must share their continuous masker")
    return replace(
        items[0],
        setups=setups,
        conditions=tuple(label for item in items for label in item.conditions),
        block_s=sum(item.block_s for item in items),
    )


def _with(condition: str, setting: str) -> str:
    return f"{condition}, {setting}" if condition else setting


def _told_apart(steps: Sequence[Step]) -> list[Step]:
    """One measure under two names, such as "before" and "after", is not to be pooled."""
    names = defaultdict(set)
    for item in (item for step in steps for item in step.items):
        for label in item.conditions:
            names[item.setups[0].experiment, label].add(item.step)

    def labelled(item: Item) -> Item:
        experiment, own = item.setups[0].experiment, f"step={item.step}"
        labels = (
            _with(label, own) if len(names[experiment, label]) > 1 else label
            for label in item.conditions
        )
        return replace(item, conditions=tuple(labels))

    return [replace(step, items=tuple(map(labelled, step.items))) for step in steps]


def _pinned(steps: Sequence[Step], order: Order) -> tuple[Step, ...]:
    """A step that gives another its level keeps its place, and must come before any that move."""
    needs = [
        rule.of if step.items and (rule := step.items[0].rules.sensation_level) else None
        for step in steps
    ]
    names = [step.items[0].step if step.items else "" for step in steps]
    pinned = [
        replace(step, fixed=step.fixed or name in needs)
        for step, name in zip(steps, names, strict=True)
    ]
    first_free = next((k for k, step in enumerate(pinned) if not step.fixed), len(steps))
    for step, need in zip(pinned, needs, strict=True):
        if need and names.count(need) > 1:
            raise InvalidError(f"two steps are called {need!r}: give each its own name")
        if need and order != "fixed" and not step.fixed and names.index(need) > first_free:
            raise InvalidError(f"step {need!r} sets a level, so it must precede the {order} steps")
    return tuple(pinned)
