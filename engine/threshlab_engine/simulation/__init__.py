"""Simulated blocks, for choosing a method and a number of trials before a subject arrives."""

from threshlab_engine.simulation.blocks import Outcome, simulate, trials_to_reach
from threshlab_engine.simulation.listeners import POPULATIONS, Listener, Population

__all__ = ["POPULATIONS", "Listener", "Outcome", "Population", "simulate", "trials_to_reach"]
