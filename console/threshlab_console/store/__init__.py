"""The data: one SQLite file in a folder, readable by its owner only."""

from threshlab_console.store.database import StoreError
from threshlab_console.store.records import (
    Attempt,
    BlockRow,
    Note,
    SessionRow,
    Subject,
    TrackRow,
    now,
)
from threshlab_console.store.store import Store, scored

__all__ = [
    "Attempt",
    "BlockRow",
    "Note",
    "SessionRow",
    "Store",
    "StoreError",
    "Subject",
    "TrackRow",
    "now",
    "scored",
]
