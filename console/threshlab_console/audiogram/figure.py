"""The conventional audiogram chart, for matplotlib."""

import math
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from threshlab_console.audiogram.marks import Mark, frequency_label, level_range, marks
from threshlab_protocol.messages.audiogram import EARS, FREQUENCIES, Place
from threshlab_protocol.messages.engine import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOURS = {"right": "#d62020", "left": "#1f4fd6"}
_SYMBOLS = {("right", False): "o", ("left", False): "x", ("right", True): "^", ("left", True): "s"}
# Each ear leans to its own side, so that equal thresholds do not hide each other's intervals.
_SIDES = {"right": -1, "left": 1}
_LEAN_OCTAVES = 0.035


def draw_audiogram(
    axes: "Axes", estimates: Mapping[Place, Estimate], *, masked: Collection[Place] = ()
) -> None:
    """Red circles right, blue crosses left, level downward; `masked` places get △ and □."""
    shown = marks(estimates, masked)
    for ear in EARS:
        own = [mark for mark in shown if mark.ear == ear]
        # By convention the line never runs to a point with no response.
        levels = [math.nan if mark.no_response else mark.level_db_hl for mark in own]
        style = "-" if ear == "right" else "--"
        axes.plot([_x(mark) for mark in own], levels, style, color=COLOURS[ear], linewidth=1)
    for mark in shown:
        _draw_mark(axes, mark)

    lowest = min([250, *(frequency for _, frequency in estimates)])
    tested = {frequency for _, frequency in estimates}
    ticks = [hz for hz in FREQUENCIES if hz in tested or (hz >= lowest and hz % 3)]
    top, bottom = level_range(shown, at_least_db_hl=110)
    axes.set_xticks([math.log2(hz) for hz in ticks], [frequency_label(hz) for hz in ticks])
    axes.set_yticks(range(top, bottom + 1, 10))
    axes.set_xlim(math.log2(lowest) - 0.4, math.log2(FREQUENCIES[-1]) + 0.4)
    axes.set_ylim(bottom, top - 5)
    axes.set_xlabel("Frequency (Hz)")
    axes.set_ylabel("Hearing level (dB HL)")
    axes.grid(visible=True, color="0.88", linewidth=0.6)
    axes.set_axisbelow(True)
    handles, labels = axes.get_legend_handles_labels()
    if legend := dict(zip(labels, handles, strict=True)):
        axes.legend(legend.values(), legend.keys(), loc="best", fontsize="small")


def _x(mark: Mark) -> float:
    return math.log2(mark.frequency) + _SIDES[mark.ear] * _LEAN_OCTAVES


def _draw_mark(axes: "Axes", mark: Mark) -> None:
    x, y, colour, side = _x(mark), mark.level_db_hl, COLOURS[mark.ear], _SIDES[mark.ear]
    axes.plot(
        x,
        y,
        _SYMBOLS[mark.ear, mark.masked],
        color=colour,
        markerfacecolor="none",
        markersize=8,
        markeredgewidth=1.5,
        alpha=0.35 if mark.unfinished else 1,
        label=f"{mark.ear}{', masked' if mark.masked else ''}",
    )
    if mark.interval:
        axes.vlines(x, *mark.interval, color=colour, linewidth=1, alpha=0.45)
    if mark.no_response:
        axes.annotate(
            "",
            (x + side * 0.22, y + 9),
            (x, y),
            arrowprops={"arrowstyle": "->", "color": colour, "shrinkA": 4},
        )
    if mark.doubtful:
        axes.annotate(
            "?", (x, y), (side * 9, 5), textcoords="offset points", ha="center", color=colour
        )
