"""Finding sessions, a page at a time. None of it reads a trial, so it is quick in any store."""

import msgspec

from threshlab_console.store.records import SessionRow
from threshlab_console.store.store import Store

MAX_WORDS = 20

# A plan can be megabytes, and a list has no use for it.
_LISTED = """id, subject, started, title, simulated, state, source,
    coalesce(json_extract(booth_info, '$.name'), booth) AS booth"""
_SEARCHED = """
    subject || ' ' || title || ' ' || booth || ' ' || substr(started, 1, 10) || ' #' || id || ' '
    || iif(source IS NULL, iif(state = 'open', 'interrupted running', state), 'imported')
    || iif(simulated, ' simulated ', ' ')
    || (SELECT name FROM subjects WHERE subjects.id = sessions.subject) || ' '
    || (SELECT coalesce(group_concat(text, ' '), '') FROM notes WHERE session = sessions.id) || ' '
    || (SELECT coalesce(group_concat(step || iif(excluded IS NULL, '', ' excluded'), ' '), '')
        FROM blocks WHERE session = sessions.id)"""


def find_sessions(
    store: Store, search: str = "", *, before: int | None = None, limit: int
) -> list[SessionRow]:
    """The newest that hold every word of `search`, of those older than the session `before`.

    They come with no plan and no booth details, and `booth` is the booth's own name.
    """
    wanted = search.casefold().split()[:MAX_WORDS]

    # SQLite's own LIKE would read % and _ as patterns, and knows the case of ASCII only.
    def holds(text: str) -> bool:
        folded = text.casefold()
        return all(word in folded for word in wanted)

    store.connection.create_function("holds", 1, holds)
    rows = store.query(
        f"SELECT {_LISTED} FROM sessions WHERE id < coalesce(?, 1 << 62)"
        f" {f'AND holds({_SEARCHED})' if wanted else ''} ORDER BY id DESC LIMIT ?",
        [before, limit],
    )
    return [msgspec.convert(dict(row), SessionRow, strict=False) for row in rows]
