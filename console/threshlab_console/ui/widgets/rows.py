"""Trials, blocks and sessions as the rows of a table."""

from collections.abc import Sequence

from threshlab_console import wording
from threshlab_console.store import Attempt, BlockRow, TrackRow
from threshlab_console.ui import words
from threshlab_console.ui.widgets import audiogram, charts
from threshlab_console.ui.widgets.tables import Column, Row

TRIALS = (
    Column("#", right=True),
    Column("track", spare=1, most=26),
    Column("value", right=True),
    Column("answer"),
    Column("key", spare=5),
    Column("time s", spare=4, right=True),
    Column("estimate", spare=2, right=True),
    Column("by", spare=3),
)
BLOCKS = (
    Column("#", right=True),
    Column("experiment", spare=2),
    Column("condition", spare=1, most=40),
    Column("threshold"),
    Column("", most=40),
)


def trial(block: BlockRow, attempt: Attempt) -> Row:
    track = block.tracks[attempt.track - 1]
    kind = attempt.catch, bool(attempt.response)
    sign, ink = charts.MARKS[kind]

    def value(stored: float | None, otherwise: str = "") -> str:
        return otherwise if stored is None else wording.number(track.shown(stored), track.unit)

    return (
        (str(attempt.trial), "muted"),
        (_short(track) if len(block.tracks) > 1 else "", ""),
        (value(attempt.value, "silent"), ""),
        (f"{sign} {charts.answer_words(track).get(kind, 'catch')}", ink),
        (attempt.key or "", "muted"),
        ("" if attempt.response_time_s is None else f"{attempt.response_time_s:.2f}", "muted"),
        (value(attempt.threshold) if charts.has_number(track) else "", ""),
        ("you" if attempt.answered_by == "experimenter" else "", "warn"),
    )


def entries(blocks: Sequence[BlockRow]) -> list[tuple[BlockRow, TrackRow]]:
    """An entry for each track, but only one for an audiogram."""
    return [
        (block, track)
        for block in blocks
        for track in block.tracks[: 1 if block.kind == "audiogram" else None]
    ]


def block(label: str, row: BlockRow, track: TrackRow) -> Row:
    if row.kind == "audiogram":
        condition, result = "", "; ".join(audiogram.averages([row])) or "see the chart"
    else:
        condition, result = track.condition, words.outcome(row, track)
    return (
        (label, "muted"),
        (track.experiment, ""),
        (condition, ""),
        (result, "" if row.counts or row.state == "open" else "muted"),
        (words.standing(row), "muted" if row.excluded is None else "warn"),
    )


def _short(track: TrackRow) -> str:
    """Of "ear=left, frequency=500", what differs between the tracks of a block: "left 500"."""
    values = [part.rpartition("=")[2] for part in track.condition.split(", ")]
    return " ".join(values) or str(track.number)
