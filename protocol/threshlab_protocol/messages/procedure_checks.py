"""Refuses a procedure that cannot be run, and names the key at fault."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from threshlab_protocol.errors import InvalidError
from threshlab_protocol.messages import procedure_defaults as defaults

if TYPE_CHECKING:
    from threshlab_protocol.messages.procedure import Procedure

MAX_TRIALS = 10_000
MAX_HYPOTHESES = 20_000
MAX_CELLS = 20_000_000  # Hypotheses x trials.
MAX_MAGNITUDE = 1e12

_STEPPED = ("staircase", "pest", "limits")
# The methods that use each key. Every method takes the keys that are not here.
_USERS = {
    "midpoints": ("green", "best-pest"),
    "prior_mean": ("bayes", "quest"),
    "prior_sd": ("bayes", "quest"),
    "down": ("staircase",),
    "up": ("staircase",),
    "steps": _STEPPED,
    "step_kind": _STEPPED,
    "step_reversals": ("staircase",),
    "reversals": ("staircase",),
    "last_reversals": ("staircase",),
    "min_step": ("pest",),
    "max_step": ("pest",),
    "wald": ("pest",),
    "series": ("limits",),
    "values": ("constant",),
}
_VALUE = (-MAX_MAGNITUDE, MAX_MAGNITUDE)
_SIZE = (1 / MAX_MAGNITUDE, MAX_MAGNITUDE)
_COUNT = (1, MAX_TRIALS)
_BOUNDS: dict[str, tuple[float, float]] = {
    **dict.fromkeys(("low", "high", "start", "midpoints", "prior_mean", "values"), _VALUE),
    **dict.fromkeys(("slope", "stop_width", "stop_variance", "prior_sd"), _SIZE),
    **dict.fromkeys(("steps", "min_step", "max_step", "wald"), _SIZE),
    **dict.fromkeys(("trials", "min_trials", "series"), _COUNT),
    **dict.fromkeys(("step_reversals", "reversals", "last_reversals"), _COUNT),
    "down": (1, 10),
    "up": (1, 10),
    "lapse": (0, 0.4),
    "p_target": (0, 1),
    "catch_rate": (0, 0.9),
    "hypotheses": (2, MAX_HYPOTHESES),
    "seed": (-(2**63), 2**64 - 1),
}
# The least and the most entries of each list.
_LENGTHS = {
    "midpoints": (1, MAX_HYPOTHESES),
    "values": (1, 500),
    "steps": (1, 100),
    "step_reversals": (0, 99),
}


def keys_of(method: str) -> tuple[str, ...]:
    """The keys that a procedure with this method may be given."""
    from threshlab_protocol.messages.procedure import Procedure

    return tuple(key for key in Procedure.__struct_fields__ if method in _USERS.get(key, [method]))


def check(p: Procedure) -> None:
    for key, methods in _USERS.items():
        if getattr(p, key) is not None and p.method not in methods:
            raise InvalidError(f"{key} is a setting of {' and '.join(methods)}, not of {p.method}")
    for key, bounds in _BOUNDS.items():
        if (value := getattr(p, key)) is not None:
            _check_bounds(key, value, *bounds)
    _check_range(p)
    _check_p_target(p)
    _check_length(p)
    if p.method == "bayes" and (p.prior_mean is None) != (p.prior_sd is None):
        raise InvalidError("a prior needs both prior_mean and prior_sd")
    if p.method in _STEPPED:
        _check_steps(p)


def _check_bounds(key: str, value: float | tuple[float, ...], least: float, most: float) -> None:
    if isinstance(value, tuple):
        shortest, longest = _LENGTHS[key]
        if not shortest <= len(value) <= longest:
            raise InvalidError(
                f"{key} has {len(value):,} entries; it takes {shortest} to {longest:,}"
            )
    for number in value if isinstance(value, tuple) else (value,):
        if least <= number <= most:
            continue
        if isinstance(number, float) and not math.isfinite(number):
            raise InvalidError(f"{key} must be a finite number, not {number}")
        if number > most:
            raise InvalidError(f"{key} = {number} is above the limit of {most:,g}")
        floor = "above 0" if number <= 0 < least < 1 else f"at least {least:g}"
        raise InvalidError(f"{key} must be {floor}, not {number}")


def _check_range(p: Procedure) -> None:
    if p.low >= p.high:
        raise InvalidError(f"low ({p.low:g}) must be below high ({p.high:g})")
    if p.high - p.low < 1e-9 * max(abs(p.low), abs(p.high), 1e-2):
        raise InvalidError(f"low ({p.low}) and high ({p.high}) are too close to search between")
    by_factor = p.method in _STEPPED and defaults.step_kind(p) == "factor"
    if p.scale == "log" or by_factor:
        where = "on a log scale" if p.scale == "log" else "with steps by a factor"
        for key in ("low", "start", "midpoints", "prior_mean"):
            value = getattr(p, key)
            least = min(value) if isinstance(value, tuple) else value
            if least is not None and least <= 0:
                raise InvalidError(f"{key} must be above 0 {where}, not {least:g}")
    if p.method == "constant" and p.function == "weibull" and p.low < 0:
        raise InvalidError(f"a Weibull function cannot be fitted below 0, and low is {p.low:g}")
    for value in p.values or ():
        if not p.low <= value <= p.high:
            raise InvalidError(f"values has {value:g}, outside low..high ({p.low:g}..{p.high:g})")


def _check_p_target(p: Procedure) -> None:
    target, ceiling = defaults.p_target(p), 1 - defaults.lapse(p)
    named = f"p_target ({target:.4g})"
    if p.method == "staircase" and p.p_target is None:
        named = f"the {target:.1%} on which {p.down or 2}-down {p.up or 1}-up converges"
    if target < p.chance + 0.01:
        raise InvalidError(
            f"{named} must be at least 0.01 above chance, {p.chance:.3g} in {p.task}"
        )
    if target > ceiling - 0.001:
        raise InvalidError(f"{named} must be below 1 − lapse, which is {ceiling:g}")
    if p.method == "limits" and abs(target - (1 + p.chance) / 2) > 0.001:
        raise InvalidError("limits finds the midpoint of the function, so it takes no p_target")


def _check_length(p: Procedure) -> None:
    cells = (len(p.midpoints or ()) or p.hypotheses or 0) * p.most_trials
    if cells > MAX_CELLS:
        raise InvalidError(f"hypotheses x trials is {cells:,}, above the limit of {MAX_CELLS:,}")
    if p.min_trials is not None and p.min_trials > p.most_trials:
        raise InvalidError(f"min_trials ({p.min_trials}) is above trials ({p.most_trials})")
    if p.reversals is not None and (p.last_reversals or 0) > p.reversals:
        raise InvalidError(
            f"last_reversals ({p.last_reversals}) is above reversals ({p.reversals})"
        )


def _check_steps(p: Procedure) -> None:
    by_factor = defaults.step_kind(p) == "factor"
    if p.steps is None and p.scale == "log" and not by_factor:
        raise InvalidError("steps that are added on a log scale have no default; set steps")
    for size in (*(p.steps or ()), p.min_step, p.max_step):
        if by_factor and size is not None and not 1 < size <= 1e6:
            raise InvalidError(f"a step by a factor must be above 1 and at most 1e6, not {size:g}")
    if p.method != "staircase" and p.steps is not None and len(p.steps) > 1:
        raise InvalidError(f"{p.method} takes one step size, not {len(p.steps)}")
    if p.step_reversals is not None and len(p.step_reversals) != len(p.steps or ()) - 1:
        raise InvalidError("step_reversals needs one entry for each of steps but the last")
    first = p.steps[0] if p.steps else None
    sizes = [size for size in (p.min_step, first, p.max_step) if size is not None]
    if sizes != sorted(sizes):
        raise InvalidError("min_step, steps and max_step must be in rising order")
