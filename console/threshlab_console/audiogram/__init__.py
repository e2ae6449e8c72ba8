"""The console's side of the audiogram: its settings, sounds, averages and charts."""

from threshlab_console.audiogram.averages import Average, pure_tone_averages
from threshlab_console.audiogram.figure import draw_audiogram
from threshlab_console.audiogram.settings import AudiogramSettings, read_settings
from threshlab_console.audiogram.stored import collect, methods_text
from threshlab_console.audiogram.terminal import AudiogramChart

__all__ = [
    "AudiogramChart",
    "AudiogramSettings",
    "Average",
    "collect",
    "draw_audiogram",
    "methods_text",
    "pure_tone_averages",
    "read_settings",
]
