"""What an audiogram chart shows, wherever it is drawn."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from threshlab_console.audiogram.averages import plotted_level
from threshlab_protocol.messages.audiogram import EARS, Ear, Place
from threshlab_protocol.messages.engine import Estimate

_DOUBTS = {"cross-hearing", "false-alarms", "near-ceiling", "not-bracketed"}


class Mark(NamedTuple):
    ear: Ear
    frequency: int
    level_db_hl: float
    interval: tuple[float, float] | None
    no_response: bool
    unfinished: bool
    doubtful: bool
    masked: bool


def marks(estimates: Mapping[Place, Estimate], masked: Collection[Place]) -> list[Mark]:
    """The right ear's marks from low to high frequency, then the left's."""
    found = []
    for place in sorted(estimates, key=lambda place: (EARS.index(place[0]), place[1])):
        estimate = estimates[place]
        level, low, high = plotted_level(estimate), estimate.low, estimate.high
        if level is not None:
            found.append(
                Mark(
                    *place,
                    level,
                    interval=None if low is None or high is None else (low, high),
                    no_response="no-response" in estimate.flags,
                    unfinished="unfinished" in estimate.flags,
                    doubtful=not _DOUBTS.isdisjoint(estimate.flags),
                    masked=place in masked,
                )
            )
    return found


def level_range(shown: Sequence[Mark], *, at_least_db_hl: int) -> tuple[int, int]:
    """From -10 dB HL down, in whole tens, with room for every mark and its arrow."""
    levels = [mark.level_db_hl for mark in shown]
    top = min([-10, *(10 * math.floor(level / 10) for level in levels)])
    return top, max([at_least_db_hl, *(10 * math.ceil(level / 10) + 10 for level in levels)])


def frequency_label(frequency: int) -> str:
    return f"{frequency / 1000:g}k" if frequency >= 1000 else str(frequency)
