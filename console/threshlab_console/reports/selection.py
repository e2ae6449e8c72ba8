"""Which of the stored data goes out, and a walk through it that holds one subject at a time."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from threshlab_console.session.pooling import Member, members
from threshlab_console.store import BlockRow, SessionRow, Store, Subject
from threshlab_protocol.errors import InvalidError, unknown


@dataclass(frozen=True)
class Visits:
    """One subject's sessions and tracks, the oldest first."""

    subject: Subject
    sessions: list[SessionRow]
    members: list[Member]

    def audiograms(self) -> list[tuple[SessionRow, list[BlockRow]]]:
        """The sessions that have any, each with its own."""
        blocks = defaultdict(list)
        for each in self.members:
            if each.block.kind == "audiogram" and each.track.number == 1:
                blocks[each.session.id].append(each.block)
        return [(each, blocks[each.id]) for each in self.sessions if each.id in blocks]


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Each field that is left empty takes in everything."""

    subjects: Sequence[str] = ()
    sessions: Sequence[int] = ()
    experiments: Sequence[str] = ()

    def walk(self, store: Store) -> Iterator[Visits]:
        self._check(store)
        is_empty = True
        for subject in sorted(store.subjects(), key=_as_people_count):
            if self.subjects and subject.id not in self.subjects:
                continue
            visits = Visits(subject, [], [])
            sql = "SELECT id FROM sessions WHERE subject = ? ORDER BY id"
            for (session_id,) in list(store.query(sql, [subject.id])):
                if not self.sessions or session_id in self.sessions:
                    self._add(visits, store, session_id)
            if visits.members:
                is_empty = False
                yield visits
        if is_empty and (self.subjects or self.sessions or self.experiments):
            raise InvalidError(f"there are no blocks of that choice in {store.folder}")

    def _add(self, visits: Visits, store: Store, session_id: int) -> None:
        # The plan is by far the largest part of a session, and the tracks hold what was really run.
        session = replace(store.session(session_id), plan=None)
        found = [
            each
            for each in members(session, store.blocks(session_id))
            if not self.experiments or each.track.experiment in self.experiments
        ]
        if found:
            visits.sessions.append(session)
            visits.members.extend(found)

    def _check(self, store: Store) -> None:
        for subject_id in self.subjects:
            store.subject(subject_id)
        for session_id in self.sessions:
            store.session(session_id)
        if self.experiments:
            stored = [row[0] for row in store.query("SELECT DISTINCT experiment FROM tracks")]
            for experiment in self.experiments:
                if stored and experiment not in stored:
                    raise unknown("experiment", experiment, stored)


def _as_people_count(subject: Subject) -> list[str | int]:
    """s2 comes before s10."""
    parts = re.split(r"([0-9]+)", subject.id)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


EVERYTHING = Selection()
