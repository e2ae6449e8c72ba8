"""The defaults of a procedure that depend on its other keys."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from threshlab_protocol.messages.procedure import Procedure

YES_NO_P_TARGET = 0.631  # The mean of the sweetpoints for false-alarm rates of 0 and 0.4.
_CONSTANT_REPEATS = 10


def sweetpoint(guess: float) -> float:
    """The proportion at which a trial tells most about a logistic function (Green 1990)."""
    root = math.sqrt(1 + 8 * guess)
    return (2 * guess + 1 + root) / (3 + root)


def default_p_target(guess: float | None) -> float:
    """The sweetpoint for this chance rate; None is yes/no."""
    return YES_NO_P_TARGET if guess is None else sweetpoint(guess)


def chance_of_step_down(p: float, down: int, up: int) -> float:
    """The chance that `down` right answers in a row come before `up` wrong ones in a row."""
    right, wrong = p ** (down - 1), (1 - p) ** (up - 1)
    return right * (1 - (1 - p) ** up) / (right + wrong - right * wrong)


def convergence_point(down: int, up: int) -> float:
    """The proportion at which equal steps down and up are equally likely (Levitt 1971)."""
    low, high = 0.0, 1.0
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if chance_of_step_down(middle, down, up) < 0.5 else (low, middle)
    return round(high, 12)


def missing(p: Procedure) -> dict[str, Any]:
    """The default of each key that is None and that the method uses."""
    defaults = {
        "function": "weibull" if p.method == "quest" else "logistic",
        "slope": slope(p),
        "lapse": lapse(p),
        "p_target": p_target(p),
        "start": p.high,
        "trials": trials(p),
        "min_trials": min(10, p.most_trials),
        **_of_method(p),
    }
    unset = {key: value for key, value in defaults.items() if getattr(p, key) is None}
    return unset | {"catch_rate": catch_rate(p)}


def slope(p: Procedure) -> float:
    if p.slope is not None:
        return p.slope
    if p.scale == "log":
        return 4.0
    # 0.5 suits decibels. A range under 20 or over 120 wide is in some other unit.
    return min(max(0.5, 10 / p.span), 60 / p.span)


def lapse(p: Procedure) -> float:
    if p.lapse is not None:
        return p.lapse
    # QUEST's listener guesses blindly on 1% of trials.
    return 0.01 * (1 - p.chance) if p.method == "quest" else 0.0


def p_target(p: Procedure) -> float:
    if p.p_target is not None:
        return p.p_target
    if p.method == "staircase":
        return convergence_point(p.down or 2, p.up or 1)
    if p.method in ("best-pest", "limits"):
        return (1 + p.chance) / 2
    return default_p_target(p.chance or None)


def catch_rate(p: Procedure) -> float:
    if p.task != "yes-no":
        return 0.0
    if p.catch_rate is not None:
        return p.catch_rate
    return 0.2 if p.method == "green" else 0.0


def step_kind(p: Procedure) -> str:
    return p.step_kind or ("factor" if p.scale == "log" else "add")


def trials(p: Procedure) -> int:
    if p.method == "constant":
        levels = len(p.values) if p.values else _constant_levels(p)
        return round(levels * _CONSTANT_REPEATS / (1 - catch_rate(p)))
    if p.method in ("staircase", "pest", "limits"):
        return 200
    return 30 if p.stop_width is None and p.stop_variance is None else 100


def grid_size(p: Procedure) -> int:
    """Enough thresholds that a steep function or a long block does not fall between two."""
    per_slope_unit = max(2, math.sqrt(p.most_trials) / 4)
    return min(max(100, math.ceil(per_slope_unit * slope(p) * p.span) + 1), 1_000)


def _of_method(p: Procedure) -> dict[str, Any]:
    match p.method:
        case "bayes":
            return {"hypotheses": grid_size(p)}
        case "green" | "best-pest":
            return {"hypotheses": len(p.midpoints) if p.midpoints else 100}
        case "quest":
            middle = p.from_axis(p.to_axis(p.low) + p.span / 2)
            return {"hypotheses": grid_size(p), "prior_mean": middle, "prior_sd": p.span / 2}
        case "staircase":
            return _of_staircase(p)
        case "pest":
            first = p.steps[0] if p.steps else _step(p, 4)
            by_factor = step_kind(p) == "factor"
            return {
                "step_kind": step_kind(p),
                "steps": (first,),
                "min_step": first**0.125 if by_factor else first / 8,
                "max_step": first**2 if by_factor else first * 2,
                "wald": 1.0,
            }
        case "limits":
            return {"step_kind": step_kind(p), "steps": (_step(p, 1),), "series": 6}
        case "constant":
            levels = _constant_levels(p)
            inner, spacing = range(1, levels - 1), p.span / (levels - 1)
            values = (p.from_axis(p.to_axis(p.low) + index * spacing) for index in inner)
            return {"values": (p.low, *values, p.high)}


def _constant_levels(p: Procedure) -> int:
    """Close enough that two or three fall on the function's rise, and dividing `trials`."""
    wanted = min(max(round(slope(p) * p.span / 2) + 1, 7), 20)
    if p.trials is None:
        return wanted
    presented = p.trials - round(p.trials * catch_rate(p))
    return next((count for count in range(wanted, 4, -1) if presented % count == 0), wanted)


def _of_staircase(p: Procedure) -> dict[str, Any]:
    sizes = (2, 1) if step_kind(p) == "factor" else (4, 2, 1)
    steps = p.steps or tuple(_step(p, size) for size in sizes)
    coarse = len(steps) - 1
    step_reversals = p.step_reversals or tuple(max(1, 4 // coarse) for _ in range(coarse))
    has_other_end = any(key is not None for key in (p.trials, p.stop_width, p.stop_variance))
    return {
        # A p_target on its own asks for Kaernbach's weighted rule.
        "down": 2 if p.p_target is None else 1,
        "up": 1,
        "step_kind": step_kind(p),
        "steps": steps,
        "step_reversals": step_reversals,
        "reversals": None if has_other_end else sum(step_reversals) + (p.last_reversals or 8),
    }


def _step(p: Procedure, size: int) -> float:
    """`size` times the usual final step: a factor of √2, or 2 dB at a slope of 0.5."""
    if step_kind(p) == "factor":
        return float(2 ** (size / 2))
    return size * min(1 / slope(p), p.span / 16)
