"""What a booth can really play, and how fast a block may get louder."""

import math
from collections.abc import Callable, Sequence
from statistics import pstdev

from msgspec.structs import replace

from threshlab_console.experiments import Setup, TrialSound, background, render
from threshlab_console.session.booth_link import BoothLink
from threshlab_console.session.plan import Item
from threshlab_console.session.seeds import Draw, generator
from threshlab_console.store import Attempt
from threshlab_protocol.errors import InvalidError

SPL = "dB SPL"
FREE_BELOW_DB_SPL = 70.0
MAX_RISE_DB = 10.0

PROBES = 6
MARGIN_SD = 3.0  # Room for the noise peaks that the probes did not draw.
AMPLE_DB = 20.0
BISECTIONS = 10


class UnplayableError(InvalidError):
    """The booth's limits, or the limit on a rise, do not allow these levels."""


def playable(item: Item, booth: BoothLink) -> Item:
    """The item with each range cut down to what the booth will play."""
    setups = tuple(_playable(setup, booth) for setup in item.setups)
    if len(setups) > 1:
        # Measured, since a value in dB SPL says nothing of a masker in the same trial.
        floors = [_measured(setup, setup.procedure.low, booth) for setup in setups]
        if max(floors) > rise_limit(min(floors)):
            raise UnplayableError(
                f"{item.step}: interleaving would jump from {min(floors):.0f} to {max(floors):.0f}"
                f" dB SPL, and above {FREE_BELOW_DB_SPL:g} the level rises by at most"
                f" {MAX_RISE_DB:g} dB; run these conditions in blocks of their own"
            )
    return replace(item, setups=setups)


def rise_limit(loudest_db_spl: float) -> float:
    """The most that a trial may be, after a block's loudest so far."""
    return max(loudest_db_spl + MAX_RISE_DB, FREE_BELOW_DB_SPL)


class RiseLimit:
    """Above 70 dB SPL, a trial is at most 10 dB louder than the loudest of its block so far."""

    def __init__(self, setups: Sequence[Setup]) -> None:
        self._setups = setups
        self._levels: dict[tuple[int, float], float] = {}

    def limited(
        self, track: int, value: float | None, trials: Sequence[Attempt], booth: BoothLink
    ) -> float | None:
        """The value itself, or the largest below it that may be played."""
        if value is None:
            return None

        def level(of_track: int, at: float) -> float:
            if (of_track, at) not in self._levels:
                self._levels[of_track, at] = _level(self._setups[of_track - 1], at, booth)
            return self._levels[of_track, at]

        setup = self._setups[track - 1]
        procedure = setup.procedure
        tops: dict[int, float] = {}
        for trial in trials:
            if trial.value is not None:
                tops[trial.track] = max(trial.value, tops.get(trial.track, -math.inf))
        if tops:
            limit = rise_limit(max(level(*top) for top in tops.items()))
        else:
            start = procedure.high if procedure.start is None else procedure.start
            limit = max(level(track, start), FREE_BELOW_DB_SPL)
        if level(track, max(value, procedure.high)) <= limit:
            return value
        if setup.unit == SPL:
            return min(value, limit)
        return min(value, _largest(setup, lambda at: level(track, at) <= limit))


def _level(setup: Setup, value: float, booth: BoothLink) -> float:
    return value if setup.unit == SPL else _measured(setup, value, booth)


def _measured(setup: Setup, value: float, booth: BoothLink) -> float:
    """At the top of any rove."""
    steady = _probe(replace(setup, rove_db=0.0), value, booth.info.rate_hz)
    return booth.check(steady.pressure_pa).level_db_spl + setup.rove_db / 2


def _playable(setup: Setup, booth: BoothLink) -> Setup:
    procedure = setup.procedure
    rate_hz = booth.info.rate_hz
    masker = background(setup, rate_hz=rate_hz, rng=generator(0, Draw.PROBE, 0))

    taken_db = 0.0
    if masker is not None:
        checked = booth.check(masker)
        if checked.problem or checked.headroom_db <= 0:
            raise InvalidError(f"booth {booth.info.name} cannot play the masker: {checked.problem}")
        # The booth adds amplitudes, which is the most that a trial and a masker can make together.
        taken_db = -20 * math.log10(1 - 10 ** (-checked.headroom_db / 20))

    # The rove is not left to chance: the probes have none, and need room for its loudest draw.
    steady, taken_db = replace(setup, rove_db=0.0), taken_db + setup.rove_db / 2

    def problem(value: float) -> str | None:
        rooms: list[float] = []
        for draw in range(PROBES):
            checked = booth.check(_probe(steady, value, rate_hz, draw).pressure_pa)
            if checked.problem:
                return checked.problem
            rooms.append(checked.headroom_db - taken_db)
            if rooms[-1] > AMPLE_DB:
                return None
        if min(rooms) < MARGIN_SD * pstdev(rooms):
            return "with its peaks, rove or masker it would come too near the booth's limit"
        return None

    if cause := problem(procedure.low):
        raise UnplayableError(
            f"booth {booth.info.name} cannot play {setup.experiment} even at its lowest value,"
            f" {procedure.low:g} {setup.unit}: {cause}"
        )
    start = procedure.high if procedure.start is None else procedure.start
    if not problem(max(start, procedure.high)):
        return setup
    top = _largest(setup, lambda value: not problem(value))
    return replace(setup, procedure=procedure.capped(top))


def _largest(setup: Setup, allowed: Callable[[float], bool]) -> float:
    """Bisect the range, whose low end is taken to be allowed."""
    low, high = setup.procedure.low, setup.procedure.high
    for _ in range(BISECTIONS):
        middle = math.sqrt(low * high) if setup.procedure.scale == "log" else (low + high) / 2
        low, high = (middle, high) if allowed(middle) else (low, middle)
    return low


def _probe(setup: Setup, value: float, rate_hz: int, draw: int = 0) -> TrialSound:
    """It owes nothing to the session's seed, so every subject gets the same range."""
    target = setup.targets[draw % len(setup.targets)]
    rng = generator(0, Draw.PROBE, draw)
    return render(setup, value=value, target=target, rate_hz=rate_hz, rng=rng)
