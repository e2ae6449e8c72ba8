import sys

import pytest

from tests.network.garbage import bombard


@pytest.mark.skipif(sys.platform != "linux", reason="caps another process's memory")
@pytest.mark.parametrize("role", ["engine", "booth"])
def test_garbage_brings_clear_refusals_and_no_growth(role):
    outcome = bombard(role, 3000)
    assert outcome.wrong == []
    assert {"malformed", "too-large", "version", "unknown-type", "invalid"} <= set(outcome.codes)
    # Keeping even one of each tenth's oversized messages would add over 140 MB.
    assert outcome.growth_bytes < 60e6
