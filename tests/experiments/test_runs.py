"""Whole blocks, through a real engine and a virtual booth with the default ceiling."""

import pytest

from tests.session.conftest import Bench, programs  # noqa: F401 (a fixture)
from tests.support import ROOT
from threshlab_console.experiments import configure

# Near what young, trained listeners reach.
THRESHOLDS = {
    "absolute-threshold": 8,
    "simultaneous-masking": 58,
    "forward-masking": 35,
    "backward-masking": 30,
    "gap-detection": 2.5,
    "sam-8hz": -24,
    "sam-20hz": -23,
    "sam-60hz": -21,
    "sam-200hz": -15,
    "melody-mistuning": 15,
    "pitch-tone": 4,
    "pitch-complex": 1.5,
    "intensity-tone": 1.2,
    "intensity-complex": 1.2,
    "intensity-noise": 1,
    "duration-tone": 28,
    "duration-complex": 28,
    "duration-noise": 30,
    "gap-discrimination": 15,
    "profile-analysis": 2.5,
    "embedded-tone": 30,
    "pulse-train": 9,
    "temporal-order": 45,
    "itd-tone": 25,
    "itd-envelope": 150,
    "ild-tone": 0.8,
    "fm-detection.py": 3,
    "notched-noise.py": 30,
    "pitch-4khz-left.toml": 30,
    "chirp-in-quiet.toml": 10,
    "chirp-in-noise.toml": -15,
}


@pytest.mark.parametrize(("name", "truth"), THRESHOLDS.items())
def test_a_simulated_listeners_threshold_is_found(tmp_path, programs, name, truth):  # noqa: F811
    source = str(ROOT / "examples" / name) if "." in name else name
    end = Bench(tmp_path, programs).run(source, {"blocks": 1}, threshold=truth)
    [track] = end.blocks[-1].tracks
    procedure, found = track.setup.procedure, track.result
    assert procedure.high == configure(source).procedure.high, "the booth cut the range"
    assert len(end.trials) == 30
    # 30 trials leave a standard error of about 1/slope at worst, on the track's axis.
    error = procedure.to_axis(found.threshold) - procedure.to_axis(truth)
    assert abs(error) < 2.5 / procedure.slope
    assert not {"not-reached", "not-bracketed", "guessing"} & set(found.flags)
