"""The curve, the track and the likelihood surface, each drawn on the Axes that it is given."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from threshlab_protocol.messages.fit import Fit, Picture
from threshlab_protocol.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

# Okabe and Ito's blue and vermilion, which stay apart with any colour vision.
BLUE, RED, GREY = "#0072B2", "#D55E00", "#555555"

CONTOUR_95 = 3.0  # Half the 95% point of χ² with two degrees of freedom.

_PANEL_INCHES = 4.8, 3.7
_LARGEST_MARKER_PT2 = 170


def plain(text: str) -> str:
    """Users' text as a label: Matplotlib would read what lies between two $ as mathematics."""
    return printable(text).replace("$", r"\$")


def new_figure(columns: int = 1, rows: int = 1) -> tuple["Figure", list["Axes"]]:
    """A figure that needs no display, and its panels row by row."""
    from matplotlib.figure import Figure

    width, height = _PANEL_INCHES
    figure = Figure(figsize=(width * columns, height * rows), dpi=130, layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False).flat)
    for ax in panels:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, panels


def draw_fit(ax: "Axes", fit: Fit, *, x_label: str = "value") -> None:
    """The data with marker area by trial count, the curve in its band, and the threshold."""
    picture = picture_of(fit)
    area = _LARGEST_MARKER_PT2 / max((*picture.trials, picture.silent_trials, 1))
    shares = np.divide(picture.successes, picture.trials)
    sizes = area * np.array(picture.trials)
    ax.scatter(picture.levels, shares, sizes, color=GREY, alpha=0.75, linewidths=0, zorder=3)
    if is_logarithmic(fit) and picture.levels:
        ax.set_xscale("log")
        number_ticks(ax.xaxis)
    if fit.threshold is not None and picture.x:
        ax.fill_between(picture.x, picture.p_low, picture.p_high, color=BLUE, alpha=0.15, lw=0)
        ax.plot(picture.x, picture.p, color=BLUE)
        _draw_threshold(ax, fit, fit.threshold)
    else:
        ax.margins(x=0.1)
    if picture.silent_trials:
        _draw_silence(ax, picture, area * picture.silent_trials)
    ax.set_ylim(lowest_share(fit) - 0.04, 1.04)
    ax.set_xlabel(plain(x_label))
    ax.set_ylabel(share_label(fit))


def _draw_silence(ax: "Axes", picture: Picture, size: float) -> None:
    """Silent trials have no place on the axis, so they get room to the left of it."""
    scale = ax.xaxis.get_transform()
    left, right = scale.transform(np.array(ax.get_xlim()))
    ax.set_xlim(*scale.inverted().transform(np.array([left - 0.18 * (right - left), right])))
    place = 0.08, picture.silent_successes / picture.silent_trials
    edge = ax.get_yaxis_transform()
    ax.scatter(*place, size, transform=edge, facecolors="none", edgecolors=GREY)
    ax.annotate("no signal", place, (0, 10), edge, "offset points", ha="center", color=GREY, size=8)


def _draw_threshold(ax: "Axes", fit: Fit, threshold: float) -> None:
    picture, guess, lapse = picture_of(fit), fit.guess or 0, fit.lapse or 0
    first, last = picture.x[0], picture.x[-1]
    if lapse > 0.01:
        # The threshold is a point on this curve, and would seem to miss the other.
        attentive = guess + (np.array(picture.p) - guess) * (1 - guess) / (1 - guess - lapse)
        ax.plot(picture.x, attentive, color=BLUE, lw=0.8, ls="--", label="without lapses")
        ax.legend(loc="lower right", frameon=False, fontsize="small")
    ax.plot([first, threshold, threshold], [fit.p_target, fit.p_target, -1], ":", color=RED)
    if fit.low is not None or fit.high is not None:
        ends = [first if fit.low is None else fit.low, last if fit.high is None else fit.high]
        ax.plot(ends, [fit.p_target] * 2, color=RED, lw=2, zorder=4)
    ax.set_xlim(first, last)


def draw_track(
    ax: "Axes",
    values: Sequence[float | None],
    responses: Sequence[bool],
    *,
    log: bool = False,
    threshold: float | None = None,
    low: float | None = None,
    high: float | None = None,
    y_label: str = "value",
) -> None:
    """Each trial's value, filled if correct or yes. A silent one, None, is at the bottom edge."""
    from matplotlib.ticker import MaxNLocator

    value, right = np.array(values, dtype=float), np.array(responses, dtype=bool)
    trial = np.arange(1, len(value) + 1)
    heard = np.isfinite(value) & (value > (0 if log else -math.inf))
    ax.plot(trial[heard], value[heard], color=GREY, lw=0.7)
    size = 4.5 if len(value) <= 150 else 2.5
    for chosen, colour, fill, label in (
        (right, BLUE, BLUE, "correct or yes"),
        (~right, RED, "w", "wrong or no"),
    ):
        shown, silent = chosen & heard, chosen & ~heard
        ax.plot(trial[shown], value[shown], "o", color=colour, mfc=fill, ms=size, label=label)
        floor = np.full(silent.sum(), 0.02)
        edge = ax.get_xaxis_transform()
        ax.plot(trial[silent], floor, "v", color=colour, mfc=fill, ms=size, transform=edge)
    if threshold is not None:
        ax.axhline(threshold, color=RED, ls=":")
    if low is not None and high is not None:
        ax.axhspan(low, high, color=RED, alpha=0.1, lw=0)
    if log and heard.any():
        ax.set_yscale("log")
        number_ticks(ax.yaxis)
    ax.margins(y=0.05 if heard.all() else 0.12)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.set_xlabel("trial" if heard.all() else "trial (triangles: no signal)")
    ax.set_ylabel(plain(y_label))
    ax.legend(loc="lower right", bbox_to_anchor=(1, 0.97), ncols=2, frameon=False, fontsize="small")


def draw_surface(ax: "Axes", fit: Fit, *, x_label: str = "threshold") -> None:
    """Contours of the log-likelihood below its peak. The bold one is the usual 95% region."""
    surface = picture_of(fit).surface
    if surface is None or fit.threshold is None:
        ax.set_axis_off()
        ax.text(0.5, 0.5, NO_SURFACE, ha="center", color=GREY, transform=ax.transAxes, wrap=True)
        return
    grid = surface.thresholds, surface.slopes, surface.excess
    ax.contourf(*grid, levels=np.linspace(0, 8, 17), cmap="Blues_r", vmin=-7, vmax=8)
    thin = ax.contour(*grid, levels=[0.5, 1, 2, 5, 8], colors="k", linewidths=0.6)
    bold = ax.contour(*grid, levels=[CONTOUR_95], colors=RED, linewidths=1.8)
    ax.set_yscale("log")
    number_ticks(ax.yaxis)
    if is_logarithmic(fit):
        ax.set_xscale("log")
        number_ticks(ax.xaxis)
    ax.clabel(thin, fmt="−%g", fontsize="small")
    ax.clabel(bold, fmt={CONTOUR_95: "95%"}, fontsize="small")
    slope, marker = (surface.slopes[-1], "^") if fit.slope is None else (fit.slope, "X")
    ax.plot(fit.threshold, slope, marker, color=RED, mec="w", ms=10, clip_on=False, zorder=5)
    ax.set_xlabel(plain(x_label))
    ax.set_ylabel("slope")


NO_SURFACE = "No surface: threshold and slope were not both estimated."


def picture_of(fit: Fit) -> Picture:
    if fit.picture is None:
        raise ValueError("a fit can be drawn only if it was made with detail=True")
    return fit.picture


def is_logarithmic(fit: Fit) -> bool:
    return fit.scale == "log" or fit.function == "weibull"


def lowest_share(fit: Fit) -> float:
    picture = picture_of(fit)
    shares = np.divide(picture.successes, picture.trials)
    return 0.0 if picture.silent_trials else min(fit.guess or 0, shares.min(initial=1))


def share_label(fit: Fit) -> str:
    return "proportion yes" if fit.task == "yes-no" else "proportion correct"


def number_ticks(axis: "Axis") -> None:
    """Label a log axis 0.1, 0.2, 0.5, and not in powers of ten."""
    from matplotlib.ticker import AutoLocator, LogLocator, NullFormatter

    low, high = axis.get_view_interval()
    if high < 5 * low:
        axis.set_major_locator(AutoLocator())
    elif high < 500 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())
