"""Turns pascals at the ear into sample values, by the inverse of the headphones' response."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from threshlab_audio.levels import Ears, fast_length
from threshlab_audio.profile import MAX_BOOST_DB, Ear
from threshlab_protocol.audio import pascals

TOLERANCE_DB = 0.05
_EXACT_HZ = (100, 10_000)
_DELAYS_S = (0.0025, 0.005, 0.01, 0.02, 0.04, 0.08, 0.16)
_TAPER_OCTAVES = 1 / 3


class Equaliser:
    """One linear-phase filter for each ear, of one length, so both ears have the same delay.

    The filters are the shortest that meet `TOLERANCE_DB`. Flat headphones get none.
    """

    def __init__(self, ears: Sequence[Ear], rate_hz: int) -> None:
        full_scale_pa = [[math.sqrt(2) * pascals(ear.full_scale_db_spl)] for ear in ears]
        self._full_scale_pa = np.array(full_scale_pa, dtype=np.float32)
        self._spectrum = lru_cache(maxsize=2)(self._transform)
        self.delay = 0  # In samples.
        self.excess = 1.0  # The most that any frequency comes out too strong.
        # The frequency from 100 Hz to 10 kHz that comes out most wrong, and by how many dB.
        self.worst = (0.0, 0.0)
        if any(any(ear.response_db) for ear in ears):
            self._design(ears, rate_hz)

    def apply(self, pressure_pa: Ears, *, loop: bool) -> Ears:
        """A trial grows by `delay` samples at each end. A loop keeps its length."""
        values = pressure_pa / self._full_scale_pa
        if not self.delay:
            return values
        if loop:
            values = np.pad(values, ((0, 0), (self.delay, self.delay)), "wrap")
        length = values.shape[1] + 2 * self.delay
        size = fast_length(length)
        filtered = np.fft.irfft(np.fft.rfft(values, size) * self._spectrum(size), size)
        trim = 2 * self.delay if loop else 0
        return filtered[:, trim : length - trim].astype(np.float32, copy=False)

    def _transform(self, size: int) -> NDArray[np.complex64]:
        return np.fft.rfft(self._taps, size).astype(np.complex64)

    def _design(self, ears: Sequence[Ear], rate_hz: int) -> None:
        size = fast_length(2 * rate_hz)
        size += size % 2
        frequencies = np.fft.rfftfreq(size, 1 / rate_hz)
        needed_db = np.array([_correction_db(ear, frequencies) for ear in ears])
        wanted = 10 ** (np.minimum(needed_db, MAX_BOOST_DB) / 20)
        ideal = np.fft.irfft(wanted, size)
        exact = (frequencies >= _EXACT_HZ[0]) & (frequencies <= _EXACT_HZ[1])
        for delay_s in _DELAYS_S:
            self.delay = round(delay_s * rate_hz)
            lags = np.arange(-self.delay, self.delay + 1)
            # A Tukey window: flat for half its length.
            window = np.sin(np.pi * np.minimum(1 - np.abs(lags) / (self.delay + 1), 0.5)) ** 2
            self._taps = ideal[:, lags] * window
            got = np.abs(np.fft.rfft(self._taps, size))
            if np.abs(20 * np.log10(got / wanted)[:, exact]).max() <= TOLERANCE_DB:
                break
        self.excess = max(float((got / wanted).max()), 1.0)
        errors_db = np.abs(20 * np.log10(got) - needed_db).max(axis=0) * exact
        self.worst = float(frequencies[errors_db.argmax()]), float(errors_db.max())


def _correction_db(ear: Ear, frequencies: NDArray[np.floating]) -> NDArray[np.float64]:
    """Outside the measured range a cut is held, and a boost dies away: nothing is known there."""
    octaves = np.log2(np.maximum(frequencies, 1e-3))
    known = np.log2(ear.frequency_hz)
    correction_db: NDArray[np.float64] = -np.interp(octaves, known, ear.response_db)
    outside = np.abs(octaves - np.clip(octaves, known[0], known[-1]))
    taper: NDArray[np.float64] = np.cos(np.pi / 2 * np.minimum(outside / _TAPER_OCTAVES, 1)) ** 2
    return np.where(correction_db > 0, correction_db * taper, correction_db)
