from numpy.random import Generator

from threshlab import experiment, stimuli
from threshlab.stimuli import DbSpl, Hz, Percent, Sound


@experiment(
    unit="dB SPL",
    low=0,
    high=85,
    start=75,
    target="the noise with a tone in it",
    help={"notch": "From the tone to each band, as a share of its frequency"},
)
def sound(
    tone_level: float,
    *,
    rate_hz: int,
    rng: Generator,
    frequency: Hz = 2000,
    notch: Percent = 20,
    level: DbSpl = 65,
) -> Sound:
    """A tone between two bands of noise. Thresholds at several notches give the auditory filter."""
    noise = stimuli.notched_noise(
        low_hz=frequency * (0.6 - notch / 100),
        notch_low_hz=frequency * (1 - notch / 100),
        notch_high_hz=frequency * (1 + notch / 100),
        high_hz=frequency * (1.4 + notch / 100),
        duration_ms=400,
        level_db_spl=level,
        rate_hz=rate_hz,
        rng=rng,
    )
    # In a standard interval the level is minus infinity, and this is a silence.
    tone = stimuli.tone(
        frequency_hz=frequency, duration_ms=200, level_db_spl=tone_level, rate_hz=rate_hz
    )
    return noise.ramped() + tone.ramped().delayed(delay_ms=100)
