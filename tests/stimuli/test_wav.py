import numpy as np
import pytest
import soundfile
from pytest import approx
from scipy.io import wavfile
from scipy.signal.windows import tukey

from tests.stimuli import measure
from threshlab import ThreshlabError, stimuli


def sine(hz, rate, seconds=0.3):
    return np.sin(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
@pytest.mark.parametrize("file_rate", [8000, 22_050, 44_101, 48_000, 96_000])
def test_any_rate_and_depth_gives_the_same_pitch_level_and_length(tmp_path, subtype, file_rate):
    samples = 0.5 * sine(3000, file_rate)
    soundfile.write(tmp_path / "a.wav", samples * tukey(len(samples), 0.05), file_rate, subtype)
    wave = stimuli.read_wav(tmp_path / "a.wav", rate_hz=48_000).pressure_pa
    assert len(wave) == approx(14_400, abs=1)
    assert measure.frequency(wave, 48_000) == approx(3000, abs=0.001)
    assert measure.component_level(wave, 48_000, 3000) == approx(93.98, abs=0.06)
    if subtype != "PCM_U8":
        assert measure.band_level(wave, 48_000, 3100, 24_000) < 15


def test_the_ears_stay_apart_and_the_top_octave_keeps_its_level(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.c_[sine(500, 44_100), sine(19_500, 44_100)] / 10, 44_100)
    left, right = stimuli.read_wav(tmp_path / "a.wav", rate_hz=48_000).pressure_pa.T
    assert measure.component_level(left, 48_000, 500) == approx(80, abs=0.01)
    assert measure.component_level(right, 48_000, 19_500) == approx(80, abs=0.01)


def test_a_written_file_is_float32_with_100_db_at_full_scale(tmp_path):
    tone = stimuli.tone(frequency_hz=1000, duration_ms=300, level_db_spl=80, rate_hz=48_000)
    stimuli.write_wav(tmp_path / "a.wav", tone)
    rate, samples = wavfile.read(tmp_path / "a.wav")
    assert (rate, samples.dtype) == (48_000, np.float32)
    np.testing.assert_allclose(samples, sine(1000, rate) / 10, atol=1e-7)
    with pytest.raises(ThreshlabError, match=r"1\.0 dB over full scale"):
        stimuli.write_wav(tmp_path / "b.wav", tone.louder(db=21))
    assert not (tmp_path / "b.wav").exists()


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.write_text("not audio"), "not a sound file"),
        (lambda path: soundfile.write(path, np.zeros(0), 48_000), "empty"),
        (lambda path: soundfile.write(path, np.zeros((9, 6)), 48_000), "6 channels"),
        (lambda path: soundfile.write(path, [np.nan], 48_000, "FLOAT"), "not numbers"),
        (lambda path: soundfile.write(path, np.zeros(301 * 8000), 8000), "limit of 300 s"),
        (lambda path: soundfile.write(path, sine(30_000, 96_000), 96_000), "Nyquist"),
    ],
)
def test_a_bad_file_is_named(tmp_path, write, words):
    write(tmp_path / "bad.wav")
    with pytest.raises(ThreshlabError, match=rf"bad\.wav: .*{words}"):
        stimuli.read_wav(tmp_path / "bad.wav", rate_hz=48_000)
