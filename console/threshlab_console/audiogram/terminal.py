"""The conventional audiogram chart, in characters."""

import math
from collections.abc import Collection, Iterator, Mapping
from itertools import groupby

from rich.console import Console, ConsoleOptions
from rich.text import Text

from threshlab_console.audiogram.marks import Mark, frequency_label, level_range, marks
from threshlab_protocol.messages.audiogram import DEFAULT_FREQUENCIES, Place
from threshlab_protocol.messages.engine import Estimate

_COLOURS = {"right": "#ff5f5f", "left": "#5f9fff"}
_SYMBOLS = {("right", False): "O", ("left", False): "X", ("right", True): "△", ("left", True): "□"}
_ARROWS = {"right": "↙", "left": "↘"}
_SIDES = {"right": -1, "left": 1}
_MARGIN = 5
_GRID = "#5f5f5f"

Cell = tuple[str, str]
"""A character and its style."""


class AudiogramChart:
    """A Rich renderable that fills the width and height that it is given, or `height` rows."""

    def __init__(
        self,
        estimates: Mapping[Place, Estimate],
        *,
        masked: Collection[Place] = (),
        height: int | None = None,
    ) -> None:
        self._marks = marks(estimates, masked)
        self._frequencies = sorted({hz for _, hz in estimates} or DEFAULT_FREQUENCIES)
        self._height = height

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        canvas = _Canvas(
            max(options.max_width, _MARGIN + 12),
            max((self._height or options.height or 20) - 2, 3),
            self._frequencies,
            *level_range(self._marks, at_least_db_hl=60),
        )
        for mark in self._marks:
            canvas.draw(mark)
        lines = [*canvas.lines(), self._legend()]
        for line in lines:
            line.no_wrap, line.overflow = True, "crop"
        yield from lines

    def _legend(self) -> Text:
        legend = Text("dB HL ", style="dim")
        for ear, colour in _COLOURS.items():
            own = [mark for mark in self._marks if mark.ear == ear]
            for masked in sorted({mark.masked for mark in own}):
                legend.append(f" {_SYMBOLS[ear, masked]} {ear}{' masked' * masked} ", colour)
        if any(mark.no_response for mark in self._marks):
            legend.append(" ↙↘ no response ")
        if any(mark.doubtful for mark in self._marks):
            legend.append(" ? flagged")
        return legend


class _Canvas:
    def __init__(self, width: int, rows: int, frequencies: list[int], top: int, bottom: int):
        self._top, self._db_a_row = top, (bottom - top) / (rows - 1)
        self._cells: list[list[Cell]] = [[(" ", "")] * width for _ in range(rows + 1)]
        octaves = [math.log2(hz / frequencies[0]) for hz in frequencies]
        room = width - _MARGIN - 7
        self._columns = {
            hz: _MARGIN + 3 + round(room * (octave / octaves[-1] if octaves[-1] else 0.5))
            for hz, octave in zip(frequencies, octaves, strict=True)
        }
        self._draw_axes(rows, top, bottom)

    def _draw_axes(self, rows: int, top: int, bottom: int) -> None:
        for row in range(rows):
            self._put(row, 0, "    │", "dim")
        step = 10 * math.ceil(2 * self._db_a_row / 10)
        for level in range(step * math.ceil(top / step), bottom + 1, step):
            self._put(self._row(level), 0, f"{level:4}┤", "dim")
            for column in self._columns.values():
                self._put(self._row(level), column, "·", _GRID)
        free_from = 0
        for hz, column in self._columns.items():
            label = frequency_label(hz)
            start = column - len(label) // 2
            if start >= free_from:
                self._put(rows, start, label, "dim")
                free_from = start + len(label) + 1

    def draw(self, mark: Mark) -> None:
        side, colour = _SIDES[mark.ear], _COLOURS[mark.ear]
        row, column = self._row(mark.level_db_hl), self._columns[mark.frequency] + side
        if mark.interval:
            for each in range(self._row(mark.interval[0]), self._row(mark.interval[1]) + 1):
                self._put(each, column, "│", f"dim {colour}")
        weight = "dim" if mark.unfinished else "bold"
        self._put(row, column, _SYMBOLS[mark.ear, mark.masked], f"{weight} {colour}")
        if mark.doubtful:
            self._put(row, column + side, "?", colour)
        if mark.no_response:
            below = self._row(mark.level_db_hl + self._db_a_row)
            self._put(below, column + side, _ARROWS[mark.ear], colour)

    def lines(self) -> Iterator[Text]:
        for row in self._cells:
            runs = groupby(row, key=lambda cell: cell[1])
            yield Text.assemble(*(("".join(text for text, _ in run), style) for style, run in runs))

    def _row(self, level_db_hl: float) -> int:
        return min(max(round((level_db_hl - self._top) / self._db_a_row), 0), len(self._cells) - 2)

    def _put(self, row: int, column: int, text: str, style: str) -> None:
        self._cells[row][column : column + len(text)] = [(each, style) for each in text]
