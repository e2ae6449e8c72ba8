"""Measures waveforms, with nothing from the code that made them."""

from functools import lru_cache

import numpy as np
from scipy import signal

RATES = (44_100, 48_000, 96_000)

taper = lru_cache(maxsize=8)(signal.windows.blackmanharris)


def level(wave):
    """dB SPL."""
    return 10 * np.log10(np.mean(np.square(wave, dtype=float)) / 20e-6**2 + 1e-30)


def part(wave, rate, start_ms, end_ms):
    return wave[round(start_ms * rate / 1000) : round(end_ms * rate / 1000)]


def component(wave, rate, hz):
    """One frequency's complex peak amplitude."""
    window = taper(len(wave))
    turns = np.exp(-2j * np.pi * hz * np.arange(len(wave)) / rate)
    return 2 * np.sum(wave * window * turns) / window.sum()


def component_level(wave, rate, hz):
    return level(abs(component(wave, rate, hz)) / np.sqrt(2))


def frequency(wave, rate, below_hz=np.inf):
    """Of the strongest component: the spectrum's peak, refined by how its phase drifts."""
    spectrum = abs(np.fft.rfft(wave * np.hanning(len(wave)), 4 * len(wave)))
    hz = np.fft.rfftfreq(4 * len(wave), 1 / rate)
    coarse = hz[np.argmax(spectrum * (hz < below_hz))]
    lag = len(wave) // 8
    drift = component(wave[lag:], rate, coarse) / component(wave[:-lag], rate, coarse)
    drift *= np.exp(-2j * np.pi * coarse * lag / rate)
    return coarse + np.angle(drift) * rate / (2 * np.pi * lag)


def envelope(wave):
    return abs(signal.hilbert(np.asarray(wave, float), 2 * len(wave)))[: len(wave)]


def crossings_ms(curve, rate, height):
    """When the curve passes `height`, between samples."""
    before = np.flatnonzero(np.diff(curve > height))
    return (before + (height - curve[before]) / np.diff(curve)[before]) * 1000 / rate


def band_level(wave, rate, low_hz, high_hz):
    """The edges may be arrays, for several bands."""
    hz, density = signal.periodogram(np.asarray(wave, float), rate, taper(len(wave)), detrend=False)
    one = np.vectorize(
        lambda low, high: level((density @ ((low <= hz) & (hz < high)) * hz[1]) ** 0.5)
    )
    return one(low_hz, high_hz)[()]


def loudest_50_ms(wave, rate):
    energy = np.cumsum(np.square(wave, dtype=float))
    width = rate // 20
    return level(np.sqrt((energy[width:] - energy[:-width]).max() / width))


def longest_silence_ms(wave, rate):
    return (np.diff(np.flatnonzero(wave)).max() - 1) * 1000 / rate
