"""95% intervals from the profile likelihood.

A curve is plausible if its nll is within `edge` of the least, and an interval runs between the
extremes of the plausible curves. The likelihood does not depend on how trials were placed, so the
same interval serves for adaptive tracks, where a bootstrap at the same levels is too narrow.
"""

import math
from dataclasses import dataclass

import numpy as np

from threshlab_engine.fitting.likelihood import GUESS, LAPSE, SLOPE, THRESHOLD, Likelihood
from threshlab_engine.fitting.newton import descend, inverse, pivots
from threshlab_engine.fitting.search import Optimum, Steps, slope_grid
from threshlab_engine.psychometric import Floats

CHI_SQUARED_95 = 3.841459
SMALL = 0.0

# In standard errors from the optimum; closest where a regular likelihood has its interval's ends.
_NEAR = np.array([1.4, 1.8, 2.2, 2.7, 3.5, 5.5])
_NEAR = np.concatenate([-_NEAR, _NEAR])
# In spans of the levels. An interval that reaches the first or the last is open.
_FAR_THRESHOLDS = np.array([-4, -1, -0.25, 0, 0.2, 0.4, 0.6, 0.8, 1, 1.25, 2, 5])
_FLAT_SLOPES = np.array([1e-3, 0.3])
_SPLITS = np.array([0.2, 0.4, 0.6, 0.8])
_MAX_ROUNDS = 6
_TOLERANCE = 2e-3

Interval = tuple[float, float]  # An open end is infinite, or 0 for the slope.


@dataclass(frozen=True)
class Profile:
    threshold: Interval
    slope: Interval
    edge: float
    rates: tuple[Floats, Floats]  # Guess and lapse rates that sample the plausible ones.
    curves: Floats  # Every curve that was tried, with its nll.
    nll: Floats


def find_profile(likelihood: Likelihood, optimum: Optimum, steps: Steps) -> Profile:
    edge = _edge(likelihood)
    limit = optimum.nll + edge
    errors = _standard_errors(likelihood, optimum)
    rates = _rates(likelihood, optimum, errors, GUESS), _rates(likelihood, optimum, errors, LAPSE)
    starts, pins = _first_rungs(likelihood, optimum, errors, rates)
    plausible_steps = steps.curves[steps.nll <= limit]
    order = plausible_steps[:, THRESHOLD].argsort()
    curves = np.concatenate(
        [optimum.curve[None], plausible_steps[order[:1]], plausible_steps[order[-1:]]]
    )
    nll, pinned = likelihood.nll(curves), np.full(len(curves), -1)

    ends = {(THRESHOLD, -1): -math.inf, (THRESHOLD, 1): math.inf}
    ends |= {(SLOPE, -1): 0.0, (SLOPE, 1): math.inf}
    waiting = [end for end in ends if likelihood.free[end[0]]]
    if len(plausible_steps):
        waiting.remove((SLOPE, 1))
    for _ in range(_MAX_ROUNDS):
        if not waiting:
            break
        free = likelihood.free & (np.arange(4) != pins[:, None])
        found = descend(likelihood, starts, free, tolerance=_TOLERANCE, rival=limit + 1.5)
        curves, nll = np.concatenate([curves, found[0]]), np.concatenate([nll, found[1]])
        pinned = np.concatenate([pinned, pins])
        depth = np.sqrt(np.maximum(nll - optimum.nll, 0) / edge)
        finer = {}
        for end in waiting:
            place, rungs = _end(curves, depth, pinned == end[0], *end)
            if place is not None:
                ends[end] = place
            if len(rungs):
                finer[end] = rungs
        waiting = list(finer)
        if finer:
            starts = np.concatenate(list(finer.values()))
            pins = np.concatenate([np.full(len(rungs), end[0]) for end, rungs in finer.items()])
    return Profile(
        (ends[THRESHOLD, -1], ends[THRESHOLD, 1]),
        (ends[SLOPE, -1], ends[SLOPE, 1]),
        edge,
        rates,
        curves,
        nll,
    )


def _edge(likelihood: Likelihood) -> float:
    """Half the likelihood ratio's 95% point, which few trials raise above its chi-squared limit."""
    n = likelihood.counts.trials.sum()
    return float(CHI_SQUARED_95 / 2 * (1 + SMALL * likelihood.free[SLOPE] / n))


def _end(
    curves: Floats, depth: Floats, own: np.ndarray, parameter: int, side: int
) -> tuple[float | None, Floats]:
    """One end of an interval, or None if it is open, and the starts that would place it better.

    `depth` is 1 at the edge, and nearly linear in the parameter. `own` marks the curves that were
    optimised with this parameter pinned.
    """
    outward = side * (np.log(curves[:, SLOPE]) if parameter == SLOPE else curves[:, THRESHOLD])
    inner = np.where(depth <= 1, outward - 1e-13 * depth, -np.inf).argmax()
    beyond = np.flatnonzero(own & (outward > outward[inner]))
    if not len(beyond):
        return None, curves[:0]
    outer = beyond[np.lexsort((depth[beyond], outward[beyond]))[0]]
    width, climb = outward[outer] - outward[inner], depth[outer] - depth[inner]
    place = side * (outward[inner] + width * (1 - depth[inner]) / climb)
    distance = outward[outer] - outward[0]
    if (own[inner] and climb < 0.3 and width < 0.25 * distance) or width < 0.03 * distance:
        rungs = curves[:0]
    else:
        # The two neighbours may sit on different peaks, so start from each, and from between.
        between = curves[inner] + _SPLITS[:, None] * (curves[outer] - curves[inner])
        rungs = np.concatenate([between, curves[[inner] * len(_SPLITS)]])
        places = side * (outward[inner] + width * np.tile(_SPLITS, 2))
        rungs[:, parameter] = np.exp(places) if parameter == SLOPE else places
    return (math.exp(place) if parameter == SLOPE else float(place)), rungs


def _standard_errors(likelihood: Likelihood, optimum: Optimum) -> Floats:
    """Rough ones, of threshold, log slope, guess and lapse. They only say where to look."""
    curve, n = optimum.curve, likelihood.counts.trials.sum()
    rates = np.sqrt((curve[GUESS:] + 2 / n) * 4 / n)
    if optimum.is_step:
        return np.array([np.clip(20 / curve[SLOPE], 0.015, 0.1), 0.5, *rates])
    inside = likelihood.free & (likelihood.lower < curve) & (curve < likelihood.upper)
    pivot = pivots(curve[None], likelihood.free)
    covariance = inverse(likelihood.derivatives(curve[None], pivot)[1], inside[None])[0]
    towards = np.array([1, curve[THRESHOLD] - pivot[0], 0, 0])
    errors = np.sqrt(np.abs(covariance.diagonal()))
    errors[THRESHOLD] = math.sqrt(abs(towards @ covariance @ towards))
    errors[:GUESS] /= curve[SLOPE]
    errors[GUESS:] = np.where(inside[GUESS:], errors[GUESS:], rates)
    return np.clip(errors, 1e-12, [0.3, 0.5, 0.1, 0.04])


def _rates(likelihood: Likelihood, optimum: Optimum, errors: Floats, parameter: int) -> Floats:
    rates = optimum.curve[parameter] + errors[parameter] * np.array([-1.5, 0, 1.5])
    return np.unique(np.clip(rates, likelihood.lower[parameter], likelihood.upper[parameter]))


def _first_rungs(
    likelihood: Likelihood, optimum: Optimum, errors: Floats, rates: tuple[Floats, Floats]
) -> tuple[Floats, np.ndarray]:
    """Starts along both profiles, the best of each row and column of one table, and their pins."""
    thresholds, slopes = optimum.curve[:1], optimum.curve[1:2]
    if likelihood.free[THRESHOLD]:
        near = thresholds + errors[THRESHOLD] * _NEAR
        near = near[(near > _FAR_THRESHOLDS[0]) & (near < _FAR_THRESHOLDS[-1])]
        thresholds = np.concatenate([thresholds, near, _FAR_THRESHOLDS])
    if likelihood.free[SLOPE]:
        near = slopes[: not optimum.is_step, None] * np.exp(errors[SLOPE] * _NEAR)
        near = near[near > _FLAT_SLOPES[0]]
        slopes = np.concatenate([slopes, near, slope_grid(likelihood), _FLAT_SLOPES])
    axes = np.ix_(thresholds, slopes, *rates)
    table = likelihood.table(*axes)
    grid = np.stack(np.broadcast_arrays(*axes), axis=-1)
    starts, pins = [np.empty((0, 4))], []
    for parameter in np.flatnonzero(likelihood.free[:GUESS]):
        count = table.shape[parameter]
        best = table.swapaxes(0, parameter).reshape(count, -1).argmin(axis=1)
        starts.append(grid.swapaxes(0, parameter).reshape(count, -1, 4)[np.arange(count), best][1:])
        pins += [parameter] * (count - 1)
    return np.concatenate(starts), np.array(pins)
