"""An imported block's task and threshold, and the flags that the toolbox never raised."""

import math
from statistics import fmean, geometric_mean

import numpy as np

from threshlab_console.reports.mlp.labels import Labels
from threshlab_console.reports.mlp.reading import FileBlock
from threshlab_protocol.errors import InvalidError
from threshlab_protocol.messages.engine import Estimate

_MESSAGES = {
    "recomputed": "The trial file has no threshold, so this one comes from the track: the mean of"
    " a staircase's reversals at its last step size, or PEST's last level.",
    "cut-short": "The staircase has too few reversals at its last step size for a threshold.",
    "not-reached": "The listener did not hear even the easiest value reliably.",
    "guessing": "The answers were no better than chance.",
    "early-lapse": "The only misses were in the first five trials, so the threshold is too high.",
    "not-bracketed": "Every answer was right, so the threshold lies below the values presented.",
}
_EXPORTED = "threshlab raised this flag when the block was run."
_EARLY_TRIALS = 5  # Gu & Green (1994).
_LEAST_TO_JUDGE = 20  # Trials.
_GAMMA_ROUNDING = 0.051  # It is written with one decimal.


def fixed_gamma(block: FileBlock) -> float | None:
    """The chance rate, to one decimal, if the block can be a forced choice that states it."""
    gamma = block.own.get("gamma")
    if gamma is None or np.isinf(block.levels).any() or not (gamma == gamma[0]).all():
        return None
    return float(gamma[0]) or None


def task_of(block: FileBlock, said: str | None) -> str | None:
    """The task that was said, if the rows allow it; otherwise what the rows prove, if anything."""
    gamma = fixed_gamma(block)
    states_gamma = "gamma" in block.own and not np.isnan(block.own["gamma"]).any()
    is_yes_no = np.isinf(block.levels).any() or (states_gamma and gamma is None)
    proven = "yes-no" if is_yes_no else "2afc" if gamma == 0.5 else None
    if said is None or said == block.labels.task:
        return said or proven
    if proven not in (None, said):
        raise InvalidError(f"{block.where}: this block is {proven}, by its rows, and not {said}")
    if gamma and said != "yes-no" and abs(gamma - 1 / int(said[0])) > _GAMMA_ROUNDING:
        raise InvalidError(f"{block.where}: gamma is {gamma:g}, which is not the chance of {said}")
    return said


def estimate_of(block: FileBlock, labels: Labels) -> Estimate:
    if labels.scale == "log" and (block.levels[np.isfinite(block.levels)] <= 0).any():
        raise InvalidError(f"{block.where}: this block has a level of 0 or less, so is not log")
    flags = [] if block.method == "green" else ["recomputed"]
    threshold = _threshold(block, is_log=labels.scale == "log")
    if block.labels.method or block.labels.flags:
        # threshlab wrote the file, and had judged the block with more than is here.
        flags = (block.labels.flags or "").split()
    elif threshold is None:
        flags = ["cut-short"] if block.method == "staircase" else []
    elif doubt := _doubt(block, threshold, labels.task):
        flags.append(doubt)
    last_gamma = block.own["gamma"][-1] if "gamma" in block.own else math.nan
    has_alarms = labels.task == "yes-no" and math.isfinite(last_gamma)
    return Estimate(
        threshold=threshold,
        p_target=labels.p_target,
        false_alarm_rate=float(last_gamma) if has_alarms else None,
        flags=tuple(flags),
        messages=tuple(_MESSAGES.get(flag, _EXPORTED) for flag in flags),
    )


def _threshold(block: FileBlock, *, is_log: bool) -> float | None:
    if block.method == "staircase":
        levels = _last_reversals(block)
        return (geometric_mean if is_log else fmean)(levels) if levels else None
    last = float((block.own["threshold"] if block.method == "green" else block.levels)[-1])
    return last if math.isfinite(last) and (last > 0 or not is_log) else None


def _last_reversals(block: FileBlock) -> list[float]:
    """The levels of those at the last step size: an even number, so that both kinds balance."""
    heard = np.isfinite(block.levels)
    levels, steps = block.levels[heard], np.abs(block.own["actualstep"][heard])
    changes = np.diff(levels)
    moves = np.flatnonzero(changes)
    turns = moves[1:][np.diff(np.sign(changes[moves])) != 0].tolist()
    # The reversal that ends a block has no trial after it to show it.
    if len(levels) and block.own["nreversals"][-1] > len(turns):
        turns.append(len(levels) - 1)
    found = [float(levels[row]) for row in turns if steps[row] == steps[-1]]
    return found[len(found) % 2 :]


def _doubt(block: FileBlock, threshold: float, task: str | None) -> str | None:
    heard = np.isfinite(block.levels)
    levels, right = block.levels[heard], block.responses[heard]
    if not right.any():
        return "not-reached"
    if right.all():
        return "not-bracketed"
    chance = None if task == "yes-no" else 1 / int(task[0]) if task else fixed_gamma(block)
    if len(right) < _LEAST_TO_JUDGE:
        return None
    if right[_EARLY_TRIALS:].all():
        return "early-lapse"
    # A track holds anyone who hears at 70% or more, far beyond one standard error above chance.
    if chance and right.mean() < chance + math.sqrt(chance * (1 - chance) / len(right)):
        return "guessing"
    # Where the estimate sticks at the top of its range, that value is presented again and again.
    at_top = levels == levels.max()
    if threshold >= levels.max() and at_top.sum() > 2 and right[at_top].mean() < 0.6:
        return "not-reached"
    return None
