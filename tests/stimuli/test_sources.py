import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.random import default_rng
from pytest import approx
from scipy import signal, stats

from tests.stimuli import measure
from tests.stimuli.measure import RATES
from threshlab import ThreshlabError, stimuli

RATE = 48_000
SECOND = {"duration_ms": 1000, "level_db_spl": 65, "rate_hz": RATE}


def test_94_db_spl_is_one_pascal():
    tone = stimuli.tone(frequency_hz=1000, **SECOND | {"level_db_spl": 93.9794})
    assert np.std(tone.pressure_pa) == approx(1, rel=1e-5)


@given(st.floats(20, 22_000), st.floats(0, 700), st.floats(-3, 3), st.sampled_from(RATES))
def test_a_tone_is_the_textbook_sine(hz, ms, phase, rate):
    tone = stimuli.tone(
        frequency_hz=hz, duration_ms=ms, level_db_spl=80, rate_hz=rate, phase_rad=phase
    )
    time = np.arange(len(tone.pressure_pa)) / rate
    assert len(time) == approx(ms * rate / 1000, abs=1)
    expected = 0.2 * np.sqrt(2) * np.sin(2 * np.pi * hz * time + phase)
    np.testing.assert_allclose(tone.pressure_pa, expected, atol=3e-8)


def test_a_complex_has_its_harmonics_gains_and_phases():
    wave = stimuli.harmonic_complex(
        f0_hz=200, harmonics=[3, 4, 7], gains_db=[0, 6, -10], phases_rad=[0, 1, 2], **SECOND
    ).pressure_pa
    parts = np.array([measure.component(wave, RATE, hz) for hz in (600, 800, 1400)])
    assert 20 * np.log10(abs(parts / parts[0])) == approx([0, 6, -10], abs=0.001)
    assert np.angle(parts * 1j) == approx([0, 1, 2], abs=0.001)
    assert measure.level(wave) == approx(65, abs=0.001)
    assert measure.component_level(wave, RATE, 200) < -30


def frequency_track(sound):
    phase = np.unwrap(np.angle(signal.hilbert(sound.ramped().pressure_pa.astype(float))))
    return np.diff(phase) * RATE / (2 * np.pi)


@pytest.mark.parametrize(
    ("scale", "quarters"), [("log", [500, 1000, 2000]), ("linear", [1187.5, 2125, 3062.5])]
)
def test_a_sweep_passes_its_frequencies_on_time(scale, quarters):
    sweep = stimuli.sweep(start_hz=250, end_hz=4000, scale=scale, **SECOND)
    assert frequency_track(sweep)[[12_000, 24_000, 36_000]] == approx(quarters, rel=0.001)
    assert measure.level(sweep.pressure_pa) == approx(65, abs=0.01)


def test_frequency_modulation_swings_by_its_deviation():
    tone = stimuli.fm_tone(frequency_hz=1000, deviation_hz=12, modulation_hz=5, **SECOND)
    time = np.arange(4800, 43_200) / RATE
    expected = 1000 + 12 * np.sin(2 * np.pi * 5 * time)
    assert frequency_track(tone)[4800:43_200] == approx(expected, abs=0.05)


@pytest.mark.parametrize("rate", RATES)
def test_white_noise_is_gaussian_and_flat_to_20_khz_at_any_rate(rate):
    wave = stimuli.white_noise(
        duration_ms=3999.999, level_db_spl=65, rate_hz=rate, rng=default_rng(1)
    ).pressure_pa
    assert measure.level(wave) == approx(65, abs=0.001)
    lows = np.arange(0, 20_000, 2000)
    assert measure.band_level(wave, rate, lows, lows + 2000) == approx(55, abs=0.3)
    assert measure.band_level(wave, rate, 20_010, rate) < -30
    assert stats.kurtosis(wave) == approx(0, abs=0.05)
    assert stats.kstest(wave[::7] / wave.std(), "norm").pvalue > 0.01


def test_pink_noise_has_equal_power_in_each_octave():
    wave = stimuli.pink_noise(**SECOND | {"duration_ms": 20_000}, rng=default_rng(1)).pressure_pa
    each = 65 - 10 * np.log10(np.log2(20_000 / 20))
    lows = 125 * 2 ** np.arange(7)
    assert measure.band_level(wave, RATE, lows, 2 * lows) == approx(each, abs=0.4)


def test_bands_and_notches_have_steep_edges():
    band = stimuli.band_noise(low_hz=400, high_hz=1600, **SECOND, rng=default_rng(1)).pressure_pa
    assert measure.band_level(band, RATE, 400, 1600) == approx(65, abs=0.4)
    assert measure.band_level(band, RATE, 0, 390) < -20
    assert measure.band_level(band, RATE, 1610, RATE) < -20
    notched = stimuli.notched_noise(
        notch_low_hz=1600,
        notch_high_hz=2400,
        low_hz=400,
        high_hz=3600,
        **SECOND,
        rng=default_rng(1),
    ).pressure_pa
    assert measure.band_level(notched, RATE, 1610, 2390) < -20
    assert measure.band_level(notched, RATE, 400, 1600) == approx(62, abs=0.5)
    assert measure.band_level(notched, RATE, 2400, 3600) == approx(62, abs=0.5)


def test_a_band_narrower_than_a_short_sound_resolves_is_still_there():
    short = SECOND | {"duration_ms": 20}
    wave = stimuli.band_noise(low_hz=1010, high_hz=1020, **short, rng=default_rng(1)).pressure_pa
    assert measure.frequency(wave, RATE) == approx(1015, abs=10)
    assert measure.level(wave) == approx(65, abs=0.001)


@pytest.mark.parametrize(
    ("make", "keys", "words"),
    [
        (stimuli.tone, {"frequency_hz": 24_000}, "Nyquist frequency, 24000 Hz"),
        (stimuli.tone, {"frequency_hz": np.nan}, "above 0 Hz"),
        (stimuli.tone, {"frequency_hz": 100, "duration_ms": 1e12}, "0 to 60,000 ms"),
        (stimuli.tone, {"frequency_hz": 100, "duration_ms": -1}, "0 to 60,000 ms"),
        (stimuli.tone, {"frequency_hz": 100, "level_db_spl": np.nan}, "level must be a number"),
        (stimuli.tone, {"frequency_hz": 100, "rate_hz": 10**9}, "sample rate"),
        (stimuli.harmonic_complex, {"f0_hz": 7000, "harmonics": 4}, "28000 Hz"),
        (stimuli.harmonic_complex, {"f0_hz": 1, "harmonics": 10**9}, "1 to 1000"),
        (stimuli.harmonic_complex, {"f0_hz": 99, "harmonics": 2, "gains_db": [0]}, "1 values"),
        (stimuli.sweep, {"start_hz": 100, "end_hz": 30_000}, "Nyquist"),
        (stimuli.white_noise, {"rate_hz": 32_000, "rng": None}, "20000 Hz is not below"),
        (stimuli.band_noise, {"low_hz": 900, "high_hz": 800, "rng": None}, "900 to 800 Hz"),
    ],
)
def test_what_cannot_be_made_is_refused(make, keys, words):
    with pytest.raises(ThreshlabError, match=words):
        make(**SECOND | keys)
