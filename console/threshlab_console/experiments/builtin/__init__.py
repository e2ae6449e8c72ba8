"""The experiments of the MLP toolbox (Grassi & Soranzo 2009), written as a user would."""

from threshlab_console.experiments.builtin import (
    detection,
    discrimination,
    lateralisation,
    patterns,
)
from threshlab_console.experiments.definition import Experiment


def catalogue() -> dict[str, Experiment]:
    """The built-in experiments, by name."""
    families = (detection, discrimination, patterns, lateralisation)
    return {each.name: each for family in families for each in family.EXPERIMENTS}
