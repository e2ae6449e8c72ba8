"""The same three plots in characters. They need no colour, so they survive a pipe or a log."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from threshlab_console.plots.figures import (
    CONTOUR_95,
    NO_SURFACE,
    is_logarithmic,
    lowest_share,
    picture_of,
    share_label,
)
from threshlab_protocol.messages.fit import Fit

PLOT_ROWS = 17
_MARGIN = 9
_MARKERS = "∘o●"  # By trial count.


class TextAxis:
    def __init__(self, values: ArrayLike, cells: int, *, log: bool = False) -> None:
        self.cells, self.log = cells, log
        places = self._place(values)
        self.low, self.high = places.min(), places.max()
        if self.low == self.high:
            self.low, self.high = self.low - 1, self.high + 1

    def _place(self, values: ArrayLike) -> NDArray[np.float64]:
        numbers = np.asarray(values, dtype=np.float64)
        return np.log(numbers) if self.log else numbers

    def cell(self, values: ArrayLike) -> NDArray[np.intp]:
        share = (self._place(values) - self.low) / (self.high - self.low)
        return np.asarray(np.rint(share.clip(0, 1) * (self.cells - 1)), dtype=np.intp)

    def values(self) -> NDArray[np.float64]:
        places = np.linspace(self.low, self.high, self.cells)
        return np.exp(places) if self.log else places


class TextGrid:
    def __init__(self, x: TextAxis, y: TextAxis) -> None:
        self.x, self.y = x, y
        self.cells = np.full((y.cells, x.cells), " ")

    def put(self, x: ArrayLike, y: ArrayLike, marks: ArrayLike) -> None:
        self.cells[self.y.cell(y), self.x.cell(x)] = marks

    def text(self, x_label: str, y_label: str, key: str) -> str:
        lines = [y_label]
        for row, value in reversed(list(enumerate(self.y.values()))):
            tick = f"{value:.3g} ┤" if row % 4 == 0 else "│"
            lines.append(f"{tick:>{_MARGIN + 1}}{''.join(self.cells[row])}".rstrip())
        step = (self.x.cells - 1) // 4
        ticks = "".join(f"{value:<{step}.4g}" for value in self.x.values()[::step])
        rule = "".join("┬" if cell % step == 0 else "─" for cell in range(self.x.cells))
        indent = " " * _MARGIN
        return "\n".join(
            [*lines, f"{indent}└{rule}", indent + ticks.rstrip(), f"{indent} {x_label}   {key}"]
        )


def fit_text(fit: Fit, *, x_label: str, width: int) -> str:
    picture = picture_of(fit)
    x = TextAxis(picture.x or picture.levels or [1], plot_columns(width), log=is_logarithmic(fit))
    grid = TextGrid(x, TextAxis([math.floor(5 * lowest_share(fit)) / 5, 1], PLOT_ROWS))
    if fit.threshold is not None and picture.x:
        p, low, high = (
            np.interp(x.values(), picture.x, curve)
            for curve in (picture.p, picture.p_low, picture.p_high)
        )
        rows = np.arange(PLOT_ROWS)[:, None]
        grid.cells[(rows >= grid.y.cell(low)) & (rows <= grid.y.cell(high))] = "░"
        grid.cells[: grid.y.cell(fit.p_target), x.cell(fit.threshold)] = "┊"
        grid.put(x.values(), p, "━")
    trials = np.array(picture.trials)
    sizes = np.ceil(len(_MARKERS) * trials / trials.max(initial=1)).astype(int) - 1
    grid.put(picture.levels, picture.successes / trials, np.array(list(_MARKERS))[sizes])
    return grid.text(x_label, share_label(fit), f"{_MARKERS} by trials  ░ 95% band  ┊ threshold")


def track_text(
    values: Sequence[float],
    responses: Sequence[bool],
    *,
    log: bool,
    threshold: float | None,
    y_label: str,
    width: int,
) -> str:
    value, right = np.array(values), np.array(responses, dtype=bool)
    trial = np.arange(1, len(value) + 1)
    heard = value > (0 if log else -math.inf)
    # A whole number of trials between ticks.
    x = TextAxis([0, 4 * math.ceil(len(value) / 4)], plot_columns(width))
    grid = TextGrid(x, TextAxis(value[heard] if heard.any() else [1], PLOT_ROWS, log=log))
    if threshold is not None:
        grid.cells[grid.y.cell(threshold)] = "┄"
    for chosen, mark in ((right, "●"), (~right, "x")):
        grid.put(trial[heard & chosen], value[heard & chosen], mark)
    return grid.text("trial", y_label, "● correct or yes  x wrong or no  ┄ threshold")


def surface_text(fit: Fit, *, width: int) -> str:
    surface = picture_of(fit).surface
    if surface is None or fit.threshold is None:
        return NO_SURFACE
    x = TextAxis(surface.thresholds, plot_columns(width), log=is_logarithmic(fit))
    grid = TextGrid(x, TextAxis(surface.slopes, PLOT_ROWS, log=True))
    rows = np.array([np.interp(x.values(), surface.thresholds, row) for row in surface.excess])
    excess = np.array([np.interp(grid.y.values(), surface.slopes, column) for column in rows.T]).T
    grid.cells[:] = np.array(list("▓▒░ "))[np.digitize(excess, [1, CONTOUR_95, 5])]
    grid.put(fit.threshold, fit.slope or surface.slopes[-1], "X")
    return grid.text("threshold", "slope", "X best fit  ▓▒ within the 95% contour")


def plot_columns(width: int) -> int:
    """Four equal steps, and room for the last tick's label."""
    return (min(max(width, 60), 110) - _MARGIN - 10) // 4 * 4 + 1
