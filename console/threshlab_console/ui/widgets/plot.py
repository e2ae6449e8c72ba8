"""A plot in characters: marks on cells, lines in Braille dots, and a shaded band behind them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from threshlab_console.ui.widgets.lines import Line

Point = tuple[float, float]

_BRAILLE = 0x2800
_DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))  # By row and column in a cell.
_LOG_MULTIPLES = ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    log: bool = False
    whole: bool = False  # It counts something, so its ticks are whole numbers.

    @classmethod
    def around(cls, values: Iterable[float], *, log: bool) -> "Axis":
        usable = [each for each in values if math.isfinite(each) and (each > 0 or not log)] or [1]
        low, high = min(usable), max(usable)
        if math.isclose(low, high, rel_tol=1e-6):
            return cls(low / 2, high * 2, log) if log else cls(low - 1, high + 1)
        return cls(low, high, log)

    def lowered(self, share: float) -> "Axis":
        """With its low end further down, by this share of its length."""
        if self.log:
            return replace(self, low=self.low * (self.low / self.high) ** share)
        return replace(self, low=self.low - share * (self.high - self.low))

    def share(self, value: float) -> float:
        """0 at the low end, and 1 at the high end."""
        if not self.log:
            return (value - self.low) / (self.high - self.low)
        return math.log(value / self.low) / math.log(self.high / self.low) if value > 0 else -1.0

    def ticks(self, most: int) -> list[float]:
        """Round values, no more than `most` of them."""
        if self.log and self.high > 4 * self.low:
            powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
            for multiples in _LOG_MULTIPLES:
                values = [multiple * 10.0**power for power in powers for multiple in multiples]
                if len(ticks := [each for each in values if self.low <= each <= self.high]) <= most:
                    break
            return ticks[:: math.ceil(len(ticks) / most) or 1]
        least = max((self.high - self.low) / max(most - 1, 1), 1.0 if self.whole else 0.0)
        decade = 10.0 ** math.floor(math.log10(least))
        step = next(k * decade for k in (1, 2, 5, 10) if k * decade >= least * (1 - 1e-9))
        first, last = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9)
        return [k * step for k in range(first, last + 1)]


class Plot:
    """It fills `width` by `height` cells, of which the labels take their share."""

    def __init__(
        self, width: int, height: int, x: Axis, y: Axis, *, x_labels: bool, y_labels: bool
    ) -> None:
        self._x, self._y, self._has_x_labels = x, y, x_labels
        self.rows = max(height - x_labels, 1)
        ticks = y.ticks(max(self.rows * 2 // 3, 3)) if y_labels else []
        self._y_labels = {self._row(tick): f"{tick:zg}" for tick in ticks}
        self._margin = max(map(len, self._y_labels.values()), default=0) + y_labels
        self.columns = max(width - self._margin, 1)
        self._marks: dict[tuple[int, int], tuple[str, str]] = {}
        self._dots: dict[tuple[int, int], tuple[int, str]] = {}
        self._band: set[tuple[int, int]] = set()

    def mark(self, x: float, y: float, sign: str, ink: str) -> None:
        """One that is off the plot is put at its edge."""
        self._marks[self._row(y), self._column(x)] = sign, ink

    def label(self, y: float, text: str, ink: str) -> None:
        """At the right edge, on the free row that is nearest to `y`."""
        rows = sorted(range(self.rows), key=lambda row: abs(row - self._row(y)))
        row = next((each for each in rows if (each, self.columns - 1) not in self._marks), rows[0])
        for column, sign in zip(range(self.columns - 1, -1, -1), reversed(text), strict=False):
            self._marks[row, column] = sign, ink

    def line(self, points: Sequence[Point], ink: str) -> None:
        """What is off the plot is left out."""
        for (x0, y0), (x1, y1) in pairwise(self._dot(*point) for point in points):
            steps = max(abs(x1 - x0), abs(y1 - y0), 1)
            for share in (step / steps for step in range(steps + 1)):
                self._set(round(x0 + (x1 - x0) * share), round(y0 + (y1 - y0) * share), ink)

    def band(self, spans: Sequence[tuple[float, float, float]]) -> None:
        """Shade from low to high at each x, and on as far as the next x."""
        for (x, low, high), (until, *_) in pairwise([*spans, *spans[-1:]]):
            rows = range(self._row(high), self._row(low) + 1)
            first = self._column(x)
            for column in range(first, max(self._column(until), first + 1)):
                self._band.update((row, column) for row in rows)

    def under(self, points: Sequence[Point], low: float, high: float) -> None:
        """Shade below a curve, from one x to another, which need not be among its points."""
        across, down = zip(*(self._dot(*point) for point in points), strict=True)
        for column in range(self._column(low), self._column(high) + 1):
            top = int(np.interp(2 * column + 0.5, across, down)) // 4
            self._band.update((row, column) for row in range(max(top, 0), self.rows))

    def lines(self) -> list[Line]:
        cells = [[(" ", "")] * self.columns for _ in range(self.rows)]
        for (row, column), (dots, ink) in self._dots.items():
            cells[row][column] = chr(_BRAILLE + dots), ink
        for (row, column), mark in self._marks.items():
            cells[row][column] = mark
        for row, column in self._band:
            sign, ink = cells[row][column]
            cells[row][column] = sign, f"{ink} band"
        lines = [[*self._left_of(row), *_joined(cells[row])] for row in range(self.rows)]
        return [*lines, self._below()] if self._has_x_labels else lines

    def _left_of(self, row: int) -> Line:
        if not self._margin:
            return []
        label = self._y_labels.get(row, "")
        return [(label.rjust(self._margin - 1), "muted"), ("┤" if label else "│", "faint")]

    def _below(self) -> Line:
        text = ""
        for tick in self._x.ticks(max(self.columns // 6, 3)):
            label = f"{tick:zg}"
            start = min(self._column(tick) - len(label) // 2, self.columns - len(label))
            start = max(start + self._margin, 0)
            if not text or start > len(text):
                text = text.ljust(start) + label
        return [(text, "muted")]

    def _dot(self, x: float, y: float) -> tuple[int, int]:
        # A little beyond the edges, so that a line leaves the plot but is never endless.
        across, up = (min(max(s, -1.0), 2.0) for s in (self._x.share(x), self._y.share(y)))
        return round(across * (2 * self.columns - 1)), round((1 - up) * (4 * self.rows - 1))

    def _set(self, x: int, y: int, ink: str) -> None:
        if 0 <= x < 2 * self.columns and 0 <= y < 4 * self.rows:
            dots, _ = self._dots.get(cell := (y // 4, x // 2), (0, ink))
            self._dots[cell] = dots | _DOTS[y % 4][x % 2], ink

    def _row(self, y: float) -> int:
        return round((1 - min(max(self._y.share(y), 0), 1)) * (4 * self.rows - 1)) // 4

    def _column(self, x: float) -> int:
        return round(min(max(self._x.share(x), 0), 1) * (2 * self.columns - 1)) // 2


def _joined(cells: list[tuple[str, str]]) -> Line:
    runs = groupby(cells, key=lambda cell: cell[1])
    return [("".join(sign for sign, _ in run), ink) for ink, run in runs]
