"""Pure-tone averages."""

import math
from collections.abc import Mapping
from statistics import fmean
from typing import NamedTuple

from threshlab_protocol.messages.audiogram import EARS, Ear, Place
from threshlab_protocol.messages.engine import Estimate

AVERAGES = {
    "PTA3": (500, 1000, 2000),
    "PTA4": (500, 1000, 2000, 4000),
    "HFPTA": (3000, 4000, 6000),
}


class Average(NamedTuple):
    name: str
    ear: Ear
    frequencies: tuple[int, ...]
    level_db_hl: float
    at_least: bool  # There was no response somewhere, so the true average is higher.
    flags: tuple[str, ...]  # Those of the thresholds that went into it.

    @property
    def text(self) -> str:
        if self.at_least:
            return f"> {math.floor(self.level_db_hl)} dB HL"
        return f"{round(self.level_db_hl)} dB HL"


def pure_tone_averages(estimates: Mapping[Place, Estimate]) -> list[Average]:
    """Each of `AVERAGES`, in each ear where all its thresholds are finished."""
    averages = []
    for ear in EARS:
        for name, frequencies in AVERAGES.items():
            parts = [estimates[ear, hz] for hz in frequencies if (ear, hz) in estimates]
            levels = [level for part in parts if (level := plotted_level(part)) is not None]
            flags = tuple(dict.fromkeys(flag for part in parts for flag in part.flags))
            if len(levels) == len(frequencies) and "unfinished" not in flags:
                at_least = "no-response" in flags
                averages.append(Average(name, ear, frequencies, fmean(levels), at_least, flags))
    return averages


def plotted_level(estimate: Estimate) -> float | None:
    """The threshold; or, with no response, the level that it lies above."""
    return estimate.low if "no-response" in estimate.flags else estimate.threshold
