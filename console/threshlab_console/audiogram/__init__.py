"""The console's side of the audiogram: its settings, sounds, averages and charts."""

from threshlab_console.audiogram.averages import Average, pure_tone_averages
from threshlab_console.audiogram.figure import draw_audiogram
from threshlab_console.audiogram.terminal import AudiogramChart

__all__ = ["AudiogramChart", "Average", "draw_audiogram", "pure_tone_averages"]
