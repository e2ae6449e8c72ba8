"""Painters of an audiogram block."""

from collections.abc import Sequence

from rich.console import Console

from threshlab_console.audiogram import AudiogramChart, collect, pure_tone_averages
from threshlab_console.store import BlockRow
from threshlab_console.ui.widgets.lines import Line, fitted

CHART_FROM = 9  # Rows.


def chart(width: int, height: int, blocks: Sequence[BlockRow]) -> list[Line]:
    estimates, masked = collect(blocks)
    drawn = AudiogramChart(estimates, masked=masked, height=height)
    rows = Console(width=width, height=height).render_lines(drawn, pad=False)
    return [[(segment.text, segment.style or "") for segment in row] for row in rows]


def averages(blocks: Sequence[BlockRow]) -> list[str]:
    """A line for each ear whose thresholds make an average."""
    found = pure_tone_averages(collect(blocks)[0])
    lines = []
    for ear in dict.fromkeys(each.ear for each in found):
        own = [each for each in found if each.ear == ear]
        flags = dict.fromkeys(flag.replace("-", " ") for each in own for flag in each.flags)
        lines.append(f"{ear}: " + ", ".join([*flags, *(f"{e.name} {e.text}" for e in own)]))
    return lines


def in_brief(block: BlockRow) -> str:
    found = [each for each in pure_tone_averages(collect([block])[0]) if each.name == "PTA4"]
    ears = ", ".join(f"{each.ear} {each.text}" for each in found)
    return "! " * any(each.flags for each in found) + f"PTA4 {ears}" if found else "see the chart"


def summary(width: int, height: int, block: BlockRow) -> list[Line]:
    """The chart where there is room for it, and otherwise words."""
    if height >= CHART_FROM:
        return chart(width, height, [block])
    waiting = [f"{len(block.tracks)} thresholds under way"]
    return [fitted([(text, "")], width) for text in averages([block]) or waiting][:height]
