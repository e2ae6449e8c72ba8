"""Experiments: what can be measured, how each is set up, and the sound of each trial."""

from threshlab_console.experiments.builtin import catalogue
from threshlab_console.experiments.configuration import configure
from threshlab_console.experiments.custom import experiment_of
from threshlab_console.experiments.defaults import reset_defaults, save_defaults, saved_defaults
from threshlab_console.experiments.definition import Experiment, experiment
from threshlab_console.experiments.description import Setting, as_text, condition, describe
from threshlab_console.experiments.setup import Setup
from threshlab_console.experiments.trial import TrialSound, background, render

__all__ = [
    "Experiment",
    "Setting",
    "Setup",
    "TrialSound",
    "as_text",
    "background",
    "catalogue",
    "condition",
    "configure",
    "describe",
    "experiment",
    "experiment_of",
    "render",
    "reset_defaults",
    "save_defaults",
    "saved_defaults",
]
