"""Sounds in physical units: pascals, dB SPL, hertz and milliseconds.

Nothing here is global: the sample rate and the random generator are always passed in.
"""

from threshlab_console.stimuli.noises import band_noise, notched_noise, pink_noise, white_noise
from threshlab_console.stimuli.sound import Sound, mix, sequence, silence, stereo
from threshlab_console.stimuli.tones import fm_tone, harmonic_complex, sweep, tone
from threshlab_console.stimuli.units import Db, DbSpl, Duration, Hz, Ms, Percent, amplitude
from threshlab_console.stimuli.wav import read_wav, write_wav

__all__ = [
    "Db",
    "DbSpl",
    "Duration",
    "Hz",
    "Ms",
    "Percent",
    "Sound",
    "amplitude",
    "band_noise",
    "fm_tone",
    "harmonic_complex",
    "mix",
    "notched_noise",
    "pink_noise",
    "read_wav",
    "sequence",
    "silence",
    "stereo",
    "sweep",
    "tone",
    "white_noise",
    "write_wav",
]
