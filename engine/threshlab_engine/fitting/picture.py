"""Samples a fit for drawing: the data, the curve and its band, and the likelihood surface."""

import math

import numpy as np
from msgspec.structs import replace

from threshlab_engine.fitting.likelihood import GUESS, SLOPE, THRESHOLD, Axis, Likelihood
from threshlab_engine.fitting.profile import Profile
from threshlab_engine.fitting.search import Optimum
from threshlab_engine.psychometric import Floats
from threshlab_protocol.messages.fit import Picture, Surface

_CURVE_POINTS = 161
_SURFACE_POINTS = 41
_MOST_MARKERS = 30
_FEWEST_TRIALS_A_MARKER = 3


def data_picture(likelihood: Likelihood, axis: Axis) -> Picture:
    counts = likelihood.counts
    most = min(_MOST_MARKERS, max(12, int(counts.trials.sum() / _FEWEST_TRIALS_A_MARKER)))
    audible = counts.audible().merged(most)
    return Picture(
        levels=_floats(axis.value(audible.at)),
        successes=tuple(map(int, audible.successes)),
        trials=tuple(map(int, audible.trials)),
        silent_successes=int(counts.successes.sum() - audible.successes.sum()),
        silent_trials=int(counts.trials.sum() - audible.trials.sum()),
    )


def fit_picture(likelihood: Likelihood, axis: Axis, optimum: Optimum, profile: Profile) -> Picture:
    rough = likelihood.merged(100)
    thresholds, slopes = _surface_axes(rough, optimum, profile)
    axes = np.ix_(thresholds, slopes, *profile.rates)
    excess = rough.table(*axes) - rough.nll(optimum.curve[None])
    plausible = np.concatenate(
        [
            np.stack(np.broadcast_arrays(*axes), axis=-1)[excess <= profile.edge],
            profile.curves[profile.nll <= profile.nll[0] + profile.edge],
        ]
    )
    threshold = optimum.curve[THRESHOLD]
    first, last = min(likelihood.levels[0], threshold), max(likelihood.levels[-1], threshold)
    margin = 0.04 * (last - first) or 0.5
    places = np.sort(
        np.append(np.linspace(first - margin, last + margin, _CURVE_POINTS), threshold)
    )
    band = likelihood.probability(plausible, places)
    surface = Surface(
        thresholds=_floats(axis.value(thresholds)),
        slopes=_floats(slopes / axis.span),
        excess=tuple(map(_floats, excess.min(axis=(2, 3)).clip(0).T)),
        edge=profile.edge,
    )
    return replace(
        data_picture(likelihood, axis),
        x=_floats(axis.value(places)),
        p=_floats(likelihood.probability(optimum.curve, places)),
        p_low=_floats(band.min(axis=0)),
        p_high=_floats(band.max(axis=0)),
        surface=surface if likelihood.free[:GUESS].all() else None,
    )


def _surface_axes(
    likelihood: Likelihood, optimum: Optimum, profile: Profile
) -> tuple[Floats, Floats]:
    """Thresholds and slopes that reach a little beyond their intervals."""
    thresholds, slopes = optimum.curve[:1], optimum.curve[1:2]
    if likelihood.free[THRESHOLD]:
        low, high = np.clip(profile.threshold, thresholds - 0.6, thresholds + 0.6)
        thresholds = _around(low, high)
    if likelihood.free[SLOPE]:
        low, high = profile.slope
        low = low or slopes[0] / 30
        if math.isinf(high):
            high = 10 * low if optimum.is_step else max(10 * low, 2 * slopes[0])
        slopes = np.exp(_around(math.log(low), math.log(high)))
    return thresholds, slopes


def _around(low: float, high: float) -> Floats:
    margin = 0.35 * (high - low)
    return np.linspace(low - margin, high + margin, _SURFACE_POINTS)


def _floats(numbers: Floats) -> tuple[float, ...]:
    return tuple(numbers.tolist())
