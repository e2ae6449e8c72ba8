"""One threshold for a subject and condition, from the trials of all its blocks."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import starmap
from statistics import fmean, stdev
from typing import Protocol, TypeVar

from msgspec.structs import replace

from threshlab_console.store import BlockRow, SessionRow, Store, TrackRow
from threshlab_console.store.reading import scored_columns
from threshlab_console.store.records import NO_NUMBER
from threshlab_protocol.errors import InvalidError
from threshlab_protocol.messages import Message
from threshlab_protocol.messages.booth import BoothInfo
from threshlab_protocol.messages.engine import Estimate, Pooled, PoolRequest, StepRequest, Trial

NEAR_FLOOR_DB = 10.0

_LEVEL_IN_CONDITION = re.compile(r"(\b\w*level\w*=[-+.\de]+)(?=,|$)")

R = TypeVar("R", bound=Message)


class Engine(Protocol):
    def ask(self, request: Message, reply: type[R], *, timeout_s: float = ...) -> R: ...


@dataclass(frozen=True)
class Member:
    """One track of one block, and the session that it ran in."""

    session: SessionRow
    block: BlockRow
    track: TrackRow

    @property
    def is_uncalibrated(self) -> bool:
        """Of an import, that is not known."""
        return self.session.booth_info is not None and not self.session.calibrated

    @property
    def condition(self) -> str:
        """Its label, in which no level of an uncalibrated booth can pass for dB SPL."""
        label = self.track.condition
        return _LEVEL_IN_CONDITION.sub(r"\1 nominal", label) if self.is_uncalibrated else label


def members(session: SessionRow, blocks: Iterable[BlockRow]) -> list[Member]:
    return [Member(session, block, track) for block in blocks for track in block.tracks]


def groups(candidates: Iterable[Member]) -> list[list[Member]]:
    """The tracks that count, by what they measure. Simulated and real data never mix."""
    found: dict[tuple[object, ...], list[Member]] = {}
    for each in candidates:
        if each.block.counts:
            session, track = each.session, each.track
            # Uncalibrated sessions share no scale for levels, and an import's settings are unknown.
            alone = session.id if track.offset_db or track.setup is None else None
            who = session.subject, session.simulated, session.calibrated
            what = track.experiment, track.condition, track.unit
            found.setdefault((*who, *what, alone), []).append(each)
    return list(found.values())


def pool(group: Sequence[Member], store: Store, engine: Engine, *, slope: bool = False) -> Pooled:
    """Its estimate is as a track's is stored. To show it, call `pooled`."""
    requests = tuple(
        StepRequest(
            procedure=each.track.setup.procedure,
            history=tuple(
                starmap(
                    for_engine, scored_columns(store, each.track, "value, response, catch, key")
                )
            ),
        )
        for each in group
        if each.track.setup and each.block.kind == "adaptive"
    )
    if group[-1].block.kind == "audiogram":
        # Its numbers come from a joint posterior, not from one track's few tones.
        return _mean(group[-1:])
    if not requests:
        return _mean(group)
    try:
        found = engine.ask(PoolRequest(blocks=requests, slope=slope), Pooled, timeout_s=30.0)
    except InvalidError as error:
        # A group that is too large costs only its own row.
        estimate = Estimate(threshold=None, flags=("not-pooled",), messages=(f"{error}.",))
        return Pooled(estimate=estimate, spread=None, d_prime=None)
    last = group[-1]
    return replace(found, estimate=qualified(found.estimate, last.track, last.session.booth_info))


def pooled(group: Sequence[Member], store: Store, engine: Engine, *, slope: bool = False) -> Pooled:
    """With its estimate as it is to be shown, and nothing that rests on a false number."""
    found = pool(group, store, engine, slope=slope)
    estimate = group[0].track.reported(found.estimate)
    if estimate.threshold is None:
        return Pooled(estimate=estimate, spread=None, d_prime=None)
    return replace(found, estimate=estimate)


def for_engine(value: float | None, response: object, catch: object, key: str | None) -> Trial:
    # The keys of yes/no are "1" and "0", and name no interval.
    return Trial(value, bool(response), bool(catch), int(key or 0) or None)


def qualified(estimate: Estimate, track: TrackRow, booth: BoothInfo | None) -> Estimate:
    """Add the flags that only the booth can raise."""
    added = {}
    if track.offset_db:
        added["uncalibrated"] = "The booth is uncalibrated, so this level is in dB FS, not dB SPL."
    setup = track.setup
    if setup and setup.unit in ("dB SPL", "dB HL") and booth and estimate.threshold is not None:
        level_db_spl = estimate.threshold + setup.parameters.get("retspl", 0.0)
        if level_db_spl < booth.floor_db_spl + NEAR_FLOOR_DB:
            added["near-floor"] = (
                "The threshold is near the quietest tone that the sound card resolves:"
                " attenuate its output, and calibrate again."
            )
    known_hz = booth.calibration.range_hz if booth and booth.calibration else None
    frequency = setup.parameters.get("frequency") if setup else None
    if (
        known_hz
        and isinstance(frequency, int | float)
        and not known_hz[0] <= frequency <= known_hz[1]
    ):
        added["outside-calibration"] = (
            f"The booth is calibrated from {known_hz[0]:g} to {known_hz[1]:g} Hz, so the level at"
            f" {frequency:g} Hz is not known: import the headphones' response."
        )
    return replace(
        estimate, flags=(*estimate.flags, *added), messages=(*estimate.messages, *added.values())
    )


def _mean(group: Sequence[Member]) -> Pooled:
    """For tracks whose trials an engine cannot pool. It is geometric on a log scale."""
    estimates = [each.track.estimate or Estimate(threshold=None) for each in group]
    if len(estimates) == 1:
        return Pooled(estimate=estimates[0], spread=None, d_prime=None)
    usable = [each for each in estimates if each.threshold is not None]
    usable = [each for each in usable if not NO_NUMBER.intersection(each.flags)]
    numbers = [each.threshold or 0.0 for each in usable]
    is_log = group[0].block.settings.get("scale") == "log" and min(numbers, default=0) > 0
    axis = [math.log10(number) for number in numbers] if is_log else numbers
    flags = {
        flag: text
        for each in usable or estimates
        for flag, text in zip(each.flags, each.messages, strict=True)
    }
    estimate = Estimate(
        threshold=(10 ** fmean(axis) if is_log else fmean(axis)) if axis else None,
        flags=tuple(flags),
        messages=tuple(flags.values()),
    )
    return Pooled(estimate=estimate, spread=stdev(axis) if len(axis) > 1 else None, d_prime=None)
