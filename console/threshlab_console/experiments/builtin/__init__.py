"""The experiments of the MLP toolbox (Grassi & Soranzo 2009), written as a user would."""

from threshlab_console.experiments.builtin import (
    detection,
    discrimination,
    lateralisation,
    patterns,
)
from threshlab_console.experiments.definition import Experiment

_FAMILIES = (detection, discrimination, patterns, lateralisation)
_BY_NAME = {each.name: each for family in _FAMILIES for each in family.EXPERIMENTS}


def catalogue() -> dict[str, Experiment]:
    """The built-in experiments, by name."""
    return dict(_BY_NAME)
