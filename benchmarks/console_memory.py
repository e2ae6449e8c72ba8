"""The console's memory over 100,000 trials.

The real program runs on a pseudo-terminal, with simulated listeners who answer at once in eight
virtual booths, and every trial is synthesised, played, stored and drawn. Each few seconds the
screen changes between the overview and a booth. The figures are the console's resident memory. This
takes several minutes, so `make bench` leaves it out.
"""

from collections.abc import Iterator
from contextlib import closing
from itertools import cycle
from statistics import median

import psutil

from benchmarks import Figure
from benchmarks.console import ENTER, ESCAPE, RIGHT
from benchmarks.console_rig import lab, scratch_home
from threshlab_console.store import Store

TRIALS, BOOTHS = 100_000, 8


def run() -> Iterator[Figure]:
    samples: list[tuple[int, float]] = []
    with scratch_home() as data, closing(lab(data, BOOTHS, 0.0, blocks=1000)) as console:
        console.until("95%")
        process, keys = psutil.Process(console.process.pid), cycle([ENTER, RIGHT, ESCAPE])
        while not samples or samples[-1][0] < TRIALS:
            console.type(next(keys))
            console.idle(2.0)
            with Store(data) as store:
                trials = store.scalar("SELECT max(id) FROM attempts")
            assert len(samples) < 10 or trials > samples[-10][0], "the sessions have stopped"
            samples.append((trials, process.memory_info().rss / 1e6))

    def megabytes(until: int) -> float:
        return median([size for trials, size in samples if trials <= until][-5:])

    early, late = megabytes(TRIALS // 10), megabytes(samples[-1][0])
    yield Figure(f"after {TRIALS // 10:,} trials", f"{early:.0f} MB")
    yield Figure(f"after {TRIALS // 2:,} trials", f"{megabytes(TRIALS // 2):.0f} MB")
    yield Figure(
        f"after {TRIALS:,} trials", f"{late:.0f} MB", "flat: within 10%", late <= 1.1 * early
    )
