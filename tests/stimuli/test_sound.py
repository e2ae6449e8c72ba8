import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.random import default_rng
from pytest import approx

from tests.stimuli import measure
from tests.stimuli.measure import RATES
from threshlab import ThreshlabError, stimuli

RATE = 48_000
rates = st.sampled_from(RATES)


def ones(ms, rate=RATE):
    """What is done to it is left as its waveform."""
    count = len(stimuli.silence(duration_ms=ms, rate_hz=rate).pressure_pa)
    return stimuli.Sound(np.ones(count), rate_hz=rate, duration_ms=ms)


def tone(hz=1000, ms=100, rate=RATE):
    return stimuli.tone(frequency_hz=hz, duration_ms=ms, level_db_spl=65, rate_hz=rate)


@given(st.floats(1, 60), st.floats(0.2, 40), rates)
def test_ramps_are_raised_cosines_that_shorten_with_the_sound(ms, ramp_ms, rate):
    wave = ones(ms, rate).ramped(ramp_ms=ramp_ms).pressure_pa
    time_ms = np.arange(len(wave)) * 1000 / rate
    progress = np.minimum(time_ms, ms - time_ms) / min(ramp_ms, ms / 2)
    np.testing.assert_allclose(wave, np.sin(np.pi / 2 * progress.clip(0, 1)) ** 2, atol=1e-5)


@pytest.mark.parametrize("samples", [0, 0.25, 1, 7.6])
def test_a_click_keeps_its_area_below_one_sample(samples):
    assert ones(samples / 48).ramped(ramp_ms=0).pressure_pa.sum() == approx(samples)


@given(st.floats(0.2, 64), rates)
def test_a_gap_lies_between_its_half_amplitude_points(gap_ms, rate):
    wave = ones(100, rate).with_gap(gap_ms=gap_ms).pressure_pa
    assert len(wave) == rate // 10
    expected = [50 - gap_ms / 2, 50 + gap_ms / 2]
    assert measure.crossings_ms(wave, rate, 0.5) == approx(expected, abs=0.0002)


@pytest.mark.parametrize("samples", [0, 0.1, 0.5])
def test_a_gap_below_one_sample_removes_its_share(samples):
    wave = ones(10).with_gap(gap_ms=samples / 48).pressure_pa
    assert (1 - wave).sum() == approx(samples, abs=1e-5)


def test_modulation_swings_by_its_depth_and_keeps_the_power():
    wave = ones(500).modulated(modulation_hz=8, depth=0.5).pressure_pa
    assert (wave.max() - wave.min()) / (wave.max() + wave.min()) == approx(0.5)
    assert np.mean(wave**2) == approx(1, rel=1e-5)


@given(st.floats(0, 5), st.floats(200, 19_500), rates)
def test_a_delay_may_be_any_fraction_of_a_sample(delay_ms, hz, rate):
    wave = tone(hz, rate=rate).ramped().delayed(delay_ms=delay_ms).pressure_pa
    time = np.arange(len(wave)) / rate - delay_ms / 1000
    expected = 0.0502974 * np.sin(2 * np.pi * hz * time)
    assert measure.level(measure.part(wave - expected, rate, 20, 80)) < 65 - 90


def test_a_sequence_keeps_time_across_durations_that_end_between_samples():
    pip = tone(4000, 10.007).ramped(ramp_ms=4)
    train = stimuli.sequence(*[pip] * 20, gap_ms=5.003)
    assert train.duration_ms == approx(20 * 10.007 + 19 * 5.003)
    rises = measure.crossings_ms(measure.envelope(train.pressure_pa), RATE, 0.0502974 / 2)[::2]
    assert rises == approx(2 + 15.01 * np.arange(20), abs=0.001)


@pytest.mark.parametrize("itd_us", [1, -7.5, 333])
def test_a_positive_itd_makes_the_left_ear_lead(itd_us):
    noise = stimuli.white_noise(duration_ms=500, level_db_spl=65, rate_hz=RATE, rng=default_rng(1))
    left, right = np.fft.rfft(noise.ramped().with_itd(itd_us=itd_us).pressure_pa.T, RATE)
    for hz in (300, 1200):
        assert np.angle(left[hz] / right[hz]) / (2 * np.pi * hz) * 1e6 == approx(itd_us, abs=0.02)


def test_an_ild_is_shared_between_the_ears():
    left, right = tone().with_ild(ild_db=6).pressure_pa.T
    assert [measure.level(left), measure.level(right)] == approx([68, 62], abs=0.001)


def test_a_mix_adds_pressures_and_puts_mono_in_both_ears():
    one_sided = stimuli.stereo(left=tone(ms=50), right=stimuli.silence(duration_ms=0, rate_hz=RATE))
    left, right = (tone() + one_sided).pressure_pa.T
    assert measure.level(left[:2400]) == approx(65 + 6.0206, abs=0.001)
    assert [measure.level(left[2400:]), measure.level(right)] == approx([65, 65], abs=0.001)
    assert measure.level(one_sided.at(level_db_spl=40).pressure_pa[:, 0]) == approx(40, abs=0.001)


def test_a_sound_never_changes():
    sound = tone()
    before = sound.pressure_pa.copy()
    changed = sound.ramped().with_gap(gap_ms=5).at(level_db_spl=20)
    assert np.array_equal(sound.pressure_pa, before)
    for each in (sound, changed):
        with pytest.raises(ValueError, match="read-only"):
            each.pressure_pa[0] = 1


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: tone() + tone(rate=44_100), "44100 and 48000 Hz"),
        (lambda: tone().with_gap(gap_ms=100), "does not fit"),
        (lambda: tone().modulated(modulation_hz=8, depth=1.1), "0 to 1"),
        (lambda: tone().louder(db=-np.inf).at(level_db_spl=60), "silence cannot"),
        (lambda: tone().excerpt(start_ms=60, duration_ms=50), "has no 50 ms"),
        (lambda: stimuli.sequence(*[tone()] * 601), "60,000 ms"),
        (lambda: stimuli.sequence([tone(), tone()]), "an argument of its own"),
        (lambda: stimuli.sequence(tone(), tone(), gap_ms=-5), "not -5"),
        (lambda: stimuli.Sound(np.zeros((2, 100)), rate_hz=RATE), r"\(samples, 2\)"),
        (lambda: stimuli.Sound(np.ones(9) * 1j, rate_hz=48_000), "not complex"),
    ],
)
def test_what_makes_no_sense_is_refused(attempt, words):
    with pytest.raises(ThreshlabError, match=words):
        attempt()
