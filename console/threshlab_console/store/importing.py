"""Adding trials that were run elsewhere, many at a time."""

from collections.abc import Iterable
from typing import NamedTuple

from threshlab_console.store.store import Store


class Finished(NamedTuple):
    trial: int
    value: float | None
    catch: bool
    response: bool
    threshold: float | None
    false_alarm_rate: float | None


def add_trials(store: Store, block_id: int, trials: Iterable[Finished]) -> None:
    """As scored trials of the block's first track."""
    with store.transaction():
        store.connection.executemany(
            f"INSERT INTO attempts (block, attempt, track, status, {', '.join(Finished._fields)})"
            f" VALUES ({block_id:d}, 1, 1, 'scored', ?, ?, ?, ?, ?, ?)",
            trials,
        )
