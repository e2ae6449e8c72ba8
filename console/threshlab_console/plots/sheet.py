"""Lays out the plots of one or more fits, in a file or in the terminal."""

import math
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from threshlab_console.plots import figures, terminal
from threshlab_protocol.errors import InvalidError
from threshlab_protocol.messages.fit import Fit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FORMATS = (".png", ".svg", ".pdf")
MAX_FITS = 36
MAX_TRACK_TRIALS = 5_000


class Plotted(NamedTuple):
    title: str
    fit: Fit
    # The trials in the order run; empty for data pooled by level.
    values: Sequence[float]
    responses: Sequence[bool]


def check(path: Path | None, fits: int) -> None:
    """Refuse what cannot be drawn, before any time goes into fitting."""
    if path is not None and path.suffix.lower() not in FORMATS:
        raise InvalidError(f"a plot's name must end in {', '.join(FORMATS)}, not {path.name!r}")
    if fits > MAX_FITS:
        raise InvalidError(
            f"{fits:,} fits are more than the {MAX_FITS} that can be plotted: choose with --where"
        )


def save(path: Path, fits: Sequence[Plotted], *, x_label: str) -> None:
    """A row of curve, track and surface for each fit; with many fits, a grid of their curves."""
    if len(fits) > 4:
        columns = math.ceil(math.sqrt(len(fits)))
        figure, panels = figures.new_figure(columns, math.ceil(len(fits) / columns))
        for ax in panels[len(fits) :]:
            ax.remove()
        for ax, each in zip(panels, fits, strict=False):
            _draw_curve(ax, each, x_label)
    else:
        drawers = [_draw_curve]
        drawers += [_draw_track] * all(0 < len(each.values) <= MAX_TRACK_TRIALS for each in fits)
        drawers += [_draw_surface] * any(figures.picture_of(each.fit).surface for each in fits)
        figure, panels = figures.new_figure(len(drawers), len(fits))
        for index, ax in enumerate(panels):
            row, column = divmod(index, len(drawers))
            drawers[column](ax, fits[row], x_label)
    with warnings.catch_warnings():
        # A name in a script that the font lacks shows as boxes, which says as much.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(path)


def text(plotted: Plotted, *, x_label: str, width: int) -> str:
    title, fit, values, responses = plotted
    plots = [title] * bool(title) + [terminal.fit_text(fit, x_label=x_label, width=width)]
    if 0 < len(values) <= MAX_TRACK_TRIALS:
        log = figures.is_logarithmic(fit)
        plots.append(
            terminal.track_text(
                values, responses, log=log, threshold=fit.threshold, y_label=x_label, width=width
            )
        )
    if figures.picture_of(fit).surface:
        plots.append(terminal.surface_text(fit, width=width))
    return "\n\n".join(plots)


def _draw_curve(ax: "Axes", plotted: Plotted, x_label: str) -> None:
    fit = plotted.fit
    figures.draw_fit(ax, fit, x_label=x_label)
    result = "no threshold" if fit.threshold is None else f"threshold {fit.threshold:.4g}"
    if fit.flags:
        result += f" ({', '.join(fit.flags)})"
    lines = [*textwrap.wrap(plotted.title, 55, max_lines=2), *textwrap.wrap(result, 55)]
    ax.set_title("\n".join(map(figures.plain, lines)), loc="left", fontsize="medium")


def _draw_track(ax: "Axes", plotted: Plotted, x_label: str) -> None:
    _, fit, values, responses = plotted
    figures.draw_track(
        ax,
        values,
        responses,
        log=figures.is_logarithmic(fit),
        threshold=fit.threshold,
        low=fit.low,
        high=fit.high,
        y_label=x_label,
    )


def _draw_surface(ax: "Axes", plotted: Plotted, x_label: str) -> None:
    figures.draw_surface(ax, plotted.fit, x_label=f"threshold, {x_label}")
