"""What is asked of past sessions."""

from pathlib import Path

from threshlab_console import wording
from threshlab_console.session import pooling
from threshlab_console.store import Store


def pooled_results(
    store: Store, session_id: int, engine: pooling.Engine
) -> tuple[tuple[str, str], ...]:
    """For each condition of a session, its name and its result over all the blocks that count."""
    blocks = [block for block in store.blocks(session_id) if block.kind == "adaptive"]
    results = []
    for group in pooling.groups(pooling.members(store.session(session_id), blocks)):
        track = group[0].track
        estimate = track.reported(pooling.pool(group, store, engine).estimate)
        prefix = f"{len(group)} blocks: " * (len(group) > 1)
        name = f"{track.experiment} {track.condition}".strip()
        results.append((name, prefix + wording.result(estimate, track.unit)))
    return tuple(results)


def add_note(data: Path, session_id: int, text: str) -> None:
    with Store(data) as store:
        store.add_note(session_id, text)
