"""What a session found: as plain data for `--json`, and as lines for a person."""

from typing import Any

from threshlab_console import wording
from threshlab_console.audiogram import Average, collect, pure_tone_averages
from threshlab_console.session import pooling
from threshlab_console.store import BlockRow, SessionRow, Store
from threshlab_console.store.reading import scored_columns
from threshlab_protocol.messages.engine import Estimate


def summarise(store: Store, session_id: int, engine: pooling.Engine) -> dict[str, Any]:
    """`blocks` holds the finished test blocks, `other_blocks` the rest; each has a row a track."""
    session = store.session(session_id)
    blocks = store.blocks(session_id)
    found = pooling.members(session, blocks)

    def row(each: pooling.Member) -> dict[str, Any]:
        return {
            "block": each.block.number,
            "step": each.block.step,
            "role": each.block.role,
            "state": each.block.state,
            "trials": len(scored_columns(store, each.track, "trial")),
            **_result(each, each.track.result),
        }

    def pooled_row(group: list[pooling.Member]) -> dict[str, Any]:
        pooled = pooling.pooled(group, store, engine)
        result = _result(group[0], pooled.estimate)
        return {"blocks": len(group), **result, "spread": pooled.spread, "d_prime": pooled.d_prime}

    return {
        "session": session.id,
        "subject": session.subject,
        "title": session.title,
        "booth": session.booth_name,
        "seed": session.seed,
        "simulated": session.simulated,
        "calibrated": session.calibrated,
        "state": session.state,
        "reason": session.reason,
        "blocks": [row(each) for each in found if each.block.counts],
        "other_blocks": [row(each) for each in found if not each.block.counts],
        "pooled": [pooled_row(group) for group in pooling.groups(found)],
        "averages": [each._asdict() | {"text": each.text} for each in _averages(blocks)],
        "notes": [note.text for note in store.notes(session_id) if note.by == "threshlab"],
    }


def lines(summary: dict[str, Any]) -> list[str]:
    marks = [
        "simulated" if summary["simulated"] else "",
        "" if summary["calibrated"] else "uncalibrated",
    ]
    heading = [f"subject {summary['subject']}", f"booth {summary['booth']}", *filter(None, marks)]
    blocks = sorted(summary["blocks"] + summary["other_blocks"], key=lambda row: row["block"])
    labelled = [(_block_label(row), row) for row in blocks if row["role"] != "practice"]
    labelled += [(f"{row['blocks']} pooled", row) for row in summary["pooled"] if row["blocks"] > 1]
    cells = [(label, _name(row["experiment"], row["condition"])) for label, row in labelled]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    remarks = [message for _, row in labelled for message in row["messages"]]
    return [
        f"Session {summary['session']}: {', '.join(heading)}",
        *(
            f"  {label:{widths[0]}}  {name:{widths[1]}}  {row['text']}"
            for (label, name), (_, row) in zip(cells, labelled, strict=True)
        ),
        *(f"  {row['name']}, {row['ear']} ear: {row['text']}" for row in summary["averages"]),
        *dict.fromkeys(remarks + summary["notes"]),
        *([f"Ended early. {summary['reason']}."] if summary["reason"] else []),
    ]


def block_lines(session: SessionRow, block: BlockRow) -> list[str]:
    """A block that has just ended."""
    return [
        f"block {block.number}, {_name(track.experiment, each.condition)}: "
        + ("practice" if block.role == "practice" else wording.result(track.result, track.unit))
        for each, track in zip(pooling.members(session, [block]), block.tracks, strict=True)
    ]


def _averages(blocks: list[BlockRow]) -> list[Average]:
    return pure_tone_averages(collect([block for block in blocks if block.counts])[0])


def _result(member: pooling.Member, reported: Estimate) -> dict[str, Any]:
    track = member.track
    return {
        "experiment": track.experiment,
        "condition": member.condition,
        "threshold": reported.threshold,
        "low": reported.low,
        "high": reported.high,
        "unit": track.unit,
        "p_target": reported.p_target,
        "false_alarm_rate": reported.false_alarm_rate,
        "flags": list(reported.flags),
        "messages": list(reported.messages),
        "text": wording.result(reported, track.unit),
    }


def _name(experiment: str, condition: str) -> str:
    return f"{experiment} ({condition})" if condition else experiment


def _block_label(row: dict[str, Any]) -> str:
    unusual = [each for each in (row["role"], row["state"]) if each not in ("test", "done")]
    return " ".join([f"block {row['block']}", *unusual]).replace("open", "unfinished")
