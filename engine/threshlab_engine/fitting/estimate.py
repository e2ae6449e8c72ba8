"""One fit, from checked trials to its report."""

import math

import numpy as np

from threshlab_engine.fitting import flags, goodness
from threshlab_engine.fitting.data import Trials
from threshlab_engine.fitting.likelihood import GUESS, LAPSE, SLOPE, THRESHOLD, Axis, build
from threshlab_engine.fitting.picture import data_picture, fit_picture
from threshlab_engine.fitting.profile import Interval, Profile, find_profile
from threshlab_engine.fitting.search import find_optimum, find_steps, grid_starts
from threshlab_protocol.messages.fit import Fit, FitModel

# Beyond this many, levels are merged for the search and the intervals. They then move by under
# 1/500 of their span, and the optimum itself is finished on the levels as they are.
_MOST_LEVELS = 1000


def estimate(
    data: Trials,
    model: FitModel,
    *,
    adaptive: bool | None = None,
    p_value: bool = True,
    detail: bool = False,
) -> Fit:
    exact, axis = build(data, model)
    likelihood = exact.merged(_MOST_LEVELS)
    steps = find_steps(likelihood)
    optimum = find_optimum(likelihood, steps, grid_starts(likelihood))
    profile = None
    fault = flags.no_curve(exact, axis, optimum)
    if fault is None:
        profile = find_profile(likelihood, optimum, steps)
        # The profiles comb the likelihood more finely than the grid, so they check the search.
        if profile.nll.min() < optimum.nll - 1e-5:
            optimum = find_optimum(likelihood, steps, profile.curves[profile.nll < optimum.nll])
            profile = find_profile(likelihood, optimum, steps)
    if likelihood is not exact:
        optimum = find_optimum(exact, find_steps(exact), optimum.curve[None])
    if profile is not None:
        fault = flags.no_threshold(exact, axis, optimum, profile)

    found, p, picture = [fault] if fault else [], None, None
    if profile is not None and fault is None:
        p = goodness.p_value(likelihood, optimum) if p_value else None
        adaptive = data.look_adaptive() if adaptive is None else adaptive
        found += flags.cautions(likelihood, optimum, profile, p_value=p, adaptive=adaptive)
        picture = fit_picture(likelihood, axis, optimum, profile) if detail else None
    elif detail:
        picture = data_picture(exact, axis)

    curve = np.full(4, math.nan) if fault else optimum.curve
    (low, high), (slope_low, slope_high) = _intervals(profile, fault)
    slope = math.nan if optimum.is_step else curve[SLOPE] / axis.span
    return Fit(
        threshold=_given(model.threshold, _value(axis, curve[THRESHOLD])),
        low=_value(axis, low),
        high=_value(axis, high),
        slope=_given(model.slope, slope),
        slope_low=_given(None, slope_low / axis.span) or None,
        slope_high=_given(None, slope_high / axis.span),
        guess=_given(model.fixed_guess, curve[GUESS]),
        lapse=_given(model.lapse, curve[LAPSE]),
        nll=max(optimum.nll, 0.0),
        deviance=goodness.deviance(exact.counts, optimum.nll),
        p_value=p,
        n=int(data.trials.sum()),
        dropped=data.dropped,
        flags=tuple(flag.code for flag in found),
        messages=tuple(flag.message for flag in found),
        task=model.task,
        function=model.function,
        scale=model.scale,
        p_target=model.target,
        picture=picture,
    )


def _intervals(profile: Profile | None, fault: flags.Flag | None) -> tuple[Interval, Interval]:
    """With no threshold there may still be limits to it, but not to the slope."""
    unknown = math.nan, math.nan
    if profile is None:
        return unknown, unknown
    return profile.threshold, unknown if fault else profile.slope


def _value(axis: Axis, place: float) -> float | None:
    return float(axis.value(place)) if math.isfinite(place) else None


def _given(fixed: float | None, fitted: float | None) -> float | None:
    """A fixed value exactly as it came, or else a fitted one if there is one."""
    if fixed is not None:
        return fixed
    return float(fitted) if fitted is not None and math.isfinite(fitted) else None
