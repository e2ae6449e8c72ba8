from threshlab import experiment, stimuli


@experiment(unit="Hz", low=0.2, high=100, scale="log", target="the tone that wobbles")
def sound(deviation, *, rate_hz, frequency=1000, modulation=5, level=65):
    """The smallest swing in a tone's frequency that can be heard."""
    return stimuli.fm_tone(
        frequency_hz=frequency,
        deviation_hz=deviation,
        modulation_hz=modulation,
        duration_ms=600,
        level_db_spl=level,
        rate_hz=rate_hz,
    ).ramped(ramp_ms=20)
