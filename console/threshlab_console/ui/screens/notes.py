"""Adds a note to a session, running or not."""

from collections.abc import Callable
from functools import partial

from threshlab_console.store import SessionRow
from threshlab_console.ui.screens.dialogs import Ask
from threshlab_console.ui.screens.page import Page, in_background
from threshlab_console.ui.work import history


def take_note(page: Page, session: SessionRow, then: Callable[[], object]) -> None:
    """One that could not be saved comes back in its field, and is not lost."""

    def ask(explanation: str, text: str = "") -> None:
        title = f"Note on {session.subject}, session {session.id}"
        page.app.push_screen(Ask(title, explanation, text), save)

    def save(text: str | None) -> None:
        if text:
            in_background(
                page,
                partial(history.add_note, page.control.data, session.id, text),
                lambda _: then(),
                failed=lambda why: ask(f"Not saved: {why}", text),
            )

    ask("It is kept with the session. The subject does not see it.")
