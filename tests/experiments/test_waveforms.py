"""Each experiment's waveform is measured, and has the value that was asked for."""

import numpy as np
import pytest
from pytest import approx

from tests.experiments.listening import intervals, pair
from tests.stimuli import measure
from tests.stimuli.measure import component_level, frequency, level, part
from threshlab_console.experiments import configure

pytestmark = pytest.mark.parametrize("rate", [44_100, 96_000])

PEAK_PA = 0.0502974  # Of a sine at 65 dB SPL.
CARRIERS = ["tone", "complex", "noise"]


def steady(wave, rate):
    return wave[rate // 100 : -rate // 100]


def length_ms(wave, rate):
    return len(wave) * 1000 / rate


def half_amplitude_ms(wave, rate, peak_pa=PEAK_PA):
    return measure.crossings_ms(measure.envelope(wave), rate, peak_pa / 2)


def test_absolute_threshold(rate):
    for value in (-15, 22.5, 80):
        [wave] = intervals(configure("absolute-threshold"), value, rate=rate)
        wave = wave[:, 0]
        assert level(steady(wave, rate)) == approx(value, abs=0.001)
        assert frequency(wave, rate) == approx(1000, abs=0.001)
        peak_pa = 20e-6 * 2**0.5 * 10 ** (value / 20)
        assert half_amplitude_ms(wave, rate, peak_pa) == approx([5, 495], abs=0.01)


@pytest.mark.parametrize(
    ("order", "tone_at", "noise_at", "total"),
    [("simultaneous", 140, 0, 300), ("forward", 300, 0, 320), ("backward", 0, 20, 320)],
)
def test_masking(rate, order, tone_at, noise_at, total):
    standard, masker = pair(f"{order}-masking", -300, rate=rate)
    assert length_ms(standard, rate) == length_ms(masker, rate) == total
    noise = part(masker, rate, noise_at, noise_at + 300)
    assert level(steady(noise, rate)) == approx(65, abs=0.2)
    assert measure.band_level(noise, rate, 400, 1600) > 63.5
    assert measure.band_level(noise, rate, 0, 380) < 5 > measure.band_level(noise, rate, 1620, rate)
    for value in (30, 57.5, 85):
        tone = pair(f"{order}-masking", value, rate=rate)[1] - masker
        peak_pa = measure.envelope(tone).max()
        assert level(peak_pa / 2**0.5) == approx(value, abs=0.01)
        assert half_amplitude_ms(tone, rate, peak_pa) - tone_at == approx([5, 15], abs=0.01)
        assert frequency(part(tone, rate, tone_at, tone_at + 20), rate) == approx(1000, abs=0.1)


def test_gap_detection(rate):
    _, whole = pair("gap-detection", 0, rate=rate)
    assert level(steady(whole, rate)) == approx(65, abs=0.03)
    for value in (0.5, 2.51, 2.52, 64):
        standard, target = pair("gap-detection", value, rate=rate)
        assert length_ms(standard, rate) == length_ms(target, rate) == 750
        gate = part(target, rate, 300, 450) / part(whole, rate, 300, 450)
        assert measure.crossings_ms(gate, rate, 0.5) - 75 == approx(
            [-value / 2, value / 2], abs=1e-4
        )
        # A raised cosine passes 10% at 20.5% of its length.
        assert np.ptp(measure.crossings_ms(gate, rate, 0.1)) == approx(value - 0.295, abs=0.002)


@pytest.mark.parametrize("hz", [8, 20, 60, 200])
def test_modulation_depth_is_20_log_m(rate, hz):
    _, plain = pair(f"sam-{hz}hz", -300, rate=rate)
    for value in (-40, -17.5, 0):
        standard, target = pair(f"sam-{hz}hz", value, rate=rate)
        gain = steady(target, rate) / steady(plain, rate)
        assert 20 * np.log10(np.ptp(gain) / (gain.max() + gain.min())) == approx(value, abs=0.01)
        assert frequency(gain - gain.mean(), rate) == approx(hz, rel=0.01)
        assert [level(standard), level(target)] == approx([64.89, 64.89], abs=0.2)
        assert length_ms(target, rate) == 500


def test_melody_mistuning(rate):
    major = np.array([261.6, 293.64, 329.6, 349.19, 391.96, 439.96, 493.84, 523.2])
    for value in (1, 100):
        standard, target = (
            np.array(
                [frequency(note, rate, hz * 1.5) for note, hz in zip(notes, major, strict=True)]
            )
            for notes in np.reshape(pair("melody-mistuning", value, rate=rate), (2, 8, -1))
        )
        assert standard == approx(major, abs=0.01)
        assert 1200 * np.log2(target / standard) == approx(value * np.eye(8)[4], abs=0.001)
    first = pair("melody-mistuning", 1, rate=rate)[0][: round(0.4 * rate)]
    levels = [component_level(first, rate, 261.6 * number) for number in range(1, 6)]
    assert levels[:4] == approx([58.98] * 4, abs=0.01) and levels[4] < -20


@pytest.mark.parametrize(
    ("carrier", "f0", "count", "values"),
    [("tone", 1000, 1, (0.2, 5, 300)), ("complex", 330, 4, (0.05, 2, 100))],
)
def test_pitch(rate, carrier, f0, count, values):
    for value in values:
        for wave, hz in zip(
            pair(f"pitch-{carrier}", value, rate=rate), (f0, f0 + value), strict=True
        ):
            assert frequency(wave, rate, 1.5 * hz) == approx(hz, abs=0.001)
            parts = [measure.component(wave, rate, hz * number) for number in range(1, count + 1)]
            # Equal, and in sine phase.
            assert parts == approx([-1j * PEAK_PA / count**0.5] * count, rel=0.001)
            assert length_ms(wave, rate) == 250


@pytest.mark.parametrize("carrier", CARRIERS)
def test_intensity(rate, carrier):
    for value in (0.1, 1.7, 15):
        standard, target = pair(f"intensity-{carrier}", value, rate=rate, ramp=0)
        assert level(standard) == approx(65, abs=0.01)
        assert level(target) - level(standard) == approx(value, abs=0.001)


@pytest.mark.parametrize("carrier", CARRIERS)
def test_duration(rate, carrier):
    for value in (2, 2.007, 33.3, 400):
        standard, target = pair(f"duration-{carrier}", value, rate=rate)
        assert length_ms(standard, rate) == 250
        assert level(steady(target, rate)) == approx(65, abs=0.1)
        _, abrupt = pair(f"duration-{carrier}", value, rate=rate, ramp=0)
        loud = np.flatnonzero(abs(abrupt) > 1e-6)
        gate = np.interp(np.arange(len(target)), loud, target[loud] / abrupt[loud])
        assert measure.crossings_ms(gate, rate, 0.5) == approx([5, 245 + value], abs=0.001)


def test_gap_discrimination(rate):
    lengths = []
    for seed, value in enumerate((1, 12.3, 300)):
        for wave, gap in zip(
            pair("gap-discrimination", value, rate=rate, seed=seed), (40, 40 + value), strict=True
        ):
            # Half of each 0.5 ms edge lies inside the gap.
            assert measure.longest_silence_ms(wave, rate) + 0.5 == approx(gap, abs=0.03)
            assert level(wave[wave != 0]) == approx(65, abs=0.1)
            lengths.append(length_ms(wave, rate) - gap)
    assert 560 < min(lengths) < 750 < max(lengths) < 940


def test_profile_analysis(rate):
    for value in (0.2, 3, 21):
        for wave, raised in zip(
            pair("profile-analysis", value, rate=rate), (0, value), strict=True
        ):
            levels = np.array([component_level(wave, rate, 330 * each) for each in range(1, 6)])
            assert levels - levels[0] == approx([0, 0, raised, 0, 0], abs=0.001)
    setup = configure("profile-analysis")
    levels = [
        level(steady(wave, rate))
        for seed in range(40)
        for wave in intervals(setup, 21, rate=rate, seed=seed)
    ]
    assert 44.98 < min(levels) < 46 and 64 < max(levels) < 65.02


def test_embedded_tone(rate):
    drawn = set()
    for seed, value in enumerate((2, 30.01, 300)):
        standard, target = pair("embedded-tone", value, rate=rate, seed=seed)
        assert length_ms(standard, rate) == 320
        assert length_ms(target, rate) == approx(320 + value, abs=0.03)
        for index in range(8):
            start, shift = 40 * index + 3, value * (index >= 4)
            hz = frequency(part(standard, rate, start, start + 34), rate)
            moved = part(target, rate, start + shift, start + shift + 34)
            assert 300 <= hz <= 3000
            assert frequency(moved, rate) == approx(hz, abs=0.01)
            assert component_level(moved, rate, hz) == approx(65, abs=0.01)
            drawn.add(round(hz, 1))
        # Two raised-cosine ramps leave out 1.25 of their length in energy; 2 ms is too few
        # cycles to tell closely.
        sounding = 1 - 1.25 * min(2.5, value / 2) / value
        ninth = part(target, rate, 160, 160 + value)
        assert level(ninth) == approx(65 + 10 * np.log10(sounding), abs=2 if value == 2 else 0.1)
    assert len(drawn) == 24


def test_pulse_train(rate):
    for value in (1, 7.013, 40):
        for wave, later in zip(pair("pulse-train", value, rate=rate), (0, value), strict=True):
            onsets = np.array([0, 60 + later, 200, 260 + later, 400, 460 + later])
            times = half_amplitude_ms(wave, rate)
            assert times[::2] == approx(onsets + 5, abs=0.002)
            assert times[1::2] == approx(onsets + 15, abs=0.002)
            assert frequency(part(wave, rate, 0, 20), rate) == approx(1000, abs=0.1)


def test_temporal_order(rate):
    for value in (5, 17.3, 400):
        standard, target = pair("temporal-order", value, rate=rate)
        edges = [0, 100, 100 + value, 100 + 2 * value, 200 + 2 * value]
        for wave, middle in ((standard, [550, 710]), (target, [710, 550])):
            found = [frequency(part(wave, rate, *edges[at : at + 2]), rate) for at in range(4)]
            assert found == approx([625, *middle, 625], abs=15 if value == 5 else 1)
            assert length_ms(wave, rate) == approx(edges[-1], abs=0.03)


def lead_us(left, right, rate, hz):
    ratio = measure.component(left, rate, hz) / measure.component(right, rate, hz)
    return np.angle(ratio) / (2 * np.pi * hz) * 1e6


def test_itd_tone(rate):
    for value in (1, 12.5, 350):
        for wave, side in zip(
            intervals(configure("itd-tone"), value, 2, rate=rate), (-1, 1), strict=True
        ):
            assert lead_us(*wave.T, rate, 330) == approx(side * value, abs=0.01)
            for ear in wave.T:
                assert component_level(ear, rate, 330) == approx(65, abs=0.001)
                # The same 2.5 ms ramp in each ear, whatever the delay.
                time = np.arange(rate // 200) / rate
                carrier = measure.component(ear, rate, 330) * np.exp(2j * np.pi * 330 * time)
                ramp = np.sin(np.pi / 2 * np.minimum(time / 0.0025, 1)) ** 2
                assert ear[: len(time)] == approx(ramp * carrier.real, abs=1e-5)


def test_itd_envelope(rate):
    for value in (10, 123, 2000):
        sounds = intervals(configure("itd-envelope"), value, 2, rate=rate)
        for wave, side in zip(sounds, (-1, 1), strict=True):
            left, right = (part(measure.envelope(ear), rate, 25, 225) for ear in wave.T)
            assert lead_us(left, right, rate, 50) == approx(side * value, abs=0.1)
            assert lead_us(*wave.T, rate, 3500) == approx(0, abs=0.01)
            assert left.min() < left.max() / 1000
            assert level(part(wave, rate, 25, 225)) == approx(65, abs=0.001)


def test_ild_tone(rate):
    for value in (0.1, 2, 10):
        sounds = intervals(configure("ild-tone"), value, 2, rate=rate)
        assert [level(wave[:, 0]) - level(wave[:, 1]) for wave in sounds] == approx(
            [-value, value], abs=0.001
        )
        _, fixed = intervals(configure("ild-tone", {"rove_db": 0}), value, 2, rate=rate)
        levels = [component_level(ear, rate, 5000) for ear in fixed.T]
        assert levels == approx([55 + value / 2, 55 - value / 2], abs=0.001)
