"""WAV files, at the nominal scale: a full-scale sine is 100 dB SPL."""

import os
import struct
from pathlib import Path

import numpy as np

from threshlab_console.stimuli.sampling import Samples, resample
from threshlab_console.stimuli.sound import Sound
from threshlab_console.stimuli.units import MAX_RECORDING_MS, NyquistError, check_rate
from threshlab_protocol.audio import FULL_SCALE_PA, nominal_samples
from threshlab_protocol.errors import InvalidError

# With less of its power left after resampling, a file is no longer the sound that was recorded.
_LEAST_KEPT_DB = -0.5
_IEEE_FLOAT = 3


def read_wav(path: str | os.PathLike[str], *, rate_hz: int) -> Sound:
    """A mono or stereo file of any rate and bit depth, resampled to `rate_hz`.

    Its DC offset is taken out: that is inaudible, but would count as level and click at each end.
    """
    check_rate(rate_hz)
    try:
        samples, file_hz = _read(Path(path))
        samples -= samples.mean(axis=0, dtype=float).astype(np.float32)
        recorded = Sound(samples * FULL_SCALE_PA, rate_hz=file_hz)
        sound = Sound(resample(recorded.pressure_pa, file_hz, rate_hz), rate_hz=rate_hz)
    except InvalidError as error:
        raise InvalidError(f"{path}: {error}") from None
    if rate_hz < file_hz and sound.level_db_spl < recorded.level_db_spl + _LEAST_KEPT_DB:
        raise NyquistError(
            f"{path}: much of its sound lies above the Nyquist frequency, {rate_hz / 2:g} Hz at a "
            f"sample rate of {rate_hz} Hz; raise the rate"
        )
    return sound


def write_wav(path: str | os.PathLike[str], sound: Sound) -> None:
    """Write 32-bit floats. A sound that a player would clip is refused."""
    samples = nominal_samples(sound.pressure_pa).astype("<f4")
    peak = float(np.abs(samples).max(initial=0))
    if not peak <= 1:
        raise InvalidError(
            f"the sound peaks {20 * np.log10(peak):.1f} dB over full scale (a sine of 100 dB SPL), "
            "and would clip; lower its level"
        )
    # Not libsndfile, which stamps a float file with the time: one seed must give one file.
    frame = 4 * samples.ndim
    layout = (_IEEE_FLOAT, samples.ndim, sound.rate_hz, sound.rate_hz * frame, frame, 32, 0)
    chunks = struct.pack("<4sIHHIIHHH", b"fmt ", 18, *layout)
    chunks += struct.pack("<4sII4sI", b"fact", 4, len(samples), b"data", samples.nbytes)
    header = struct.pack("<4sI4s", b"RIFF", 4 + len(chunks) + samples.nbytes, b"WAVE")
    Path(path).write_bytes(header + chunks + samples.tobytes())


def _read(path: Path) -> tuple[Samples, int]:
    import soundfile

    try:
        with path.open("rb") as raw, soundfile.SoundFile(raw) as file:
            if file.channels > 2:
                raise InvalidError(f"it has {file.channels} channels, not one or two")
            check_rate(file.samplerate)
            if file.frames > MAX_RECORDING_MS / 1000 * file.samplerate:
                raise InvalidError(f"it is longer than the limit of {MAX_RECORDING_MS / 1000:g} s")
            samples, file_hz = file.read(dtype="float32"), file.samplerate
    except OSError as error:
        raise InvalidError(error.strerror or "it cannot be read") from None
    except soundfile.LibsndfileError as error:
        raise InvalidError(f"not a sound file: {error.error_string}") from None
    if not len(samples) or not np.isfinite(samples).all():
        raise InvalidError("it is empty, or holds samples that are not numbers")
    return samples, file_hz
