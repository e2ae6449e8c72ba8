"""What every screen of the console has."""

import asyncio
import logging
import threading
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from textual.screen import Screen
from textual.widget import Widget

from threshlab_console.ui import words
from threshlab_console.ui.widgets.bars import TopBar
from threshlab_console.ui.widgets.drawing import INKS
from threshlab_console.ui.work.control import Control, Seat
from threshlab_protocol.errors import ThreshlabError
from threshlab_protocol.logs import Throttled

if TYPE_CHECKING:
    from threshlab_console.ui.app import ConsoleApp

log = logging.getLogger(__name__)

_faults = Throttled(log)

T = TypeVar("T")


class Page(Screen[None]):
    COMPONENT_CLASSES: ClassVar[set[str]] = INKS
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-medium"), (140, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (36, "-tall")]  # noqa: RUF012
    app: "ConsoleApp"
    place = ""

    @property
    def control(self) -> Control:
        return self.app.control

    def show(self, seats: Mapping[str, Seat]) -> None:
        """Called whenever a booth changes while the screen is in view."""
        self.query_one(TopBar).show(self.place, list(seats.values()))

    def catch_up(self) -> None:
        try:
            self.show(self.control.seats)
        except Exception:
            # One booth's odd data must not take the console, and with it every session, down.
            _faults.warning("%s could not be shown", self.place, exc_info=True)

    def on_screen_resume(self) -> None:
        self.catch_up()


def in_background(
    owner: Widget,
    job: Callable[[], T],
    then: Callable[[T], object] | None = None,
    *,
    failed: Callable[[str], object] | None = None,
    latest: str = "",
    after_s: float = 0.0,
) -> None:
    """Run `job` off the loop, and then `then` on it. A fault becomes a message, never a crash.

    Each job has a thread of its own, so that silencing never queues behind a fit. Of jobs with the
    same `latest`, only the last one's result is used, and one still waiting `after_s` never runs.
    """
    app = owner.app  # A result may arrive while it takes its screens apart.
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(job())
        except SystemExit as error:
            future.set_exception(ThreshlabError(f"a custom experiment called exit({error})"))
        except Exception as error:
            future.set_exception(error)

    async def finish() -> None:
        if after_s:
            await asyncio.sleep(after_s)
            thread.start()
        try:
            result = await asyncio.wrap_future(future)
            if then and app.is_running:
                then(result)
        except Exception as error:
            if app.is_running:
                text = _explained(error)
                failed(text) if failed else tell(owner, text, severity="error", timeout=15)

    thread = threading.Thread(target=run, daemon=True)
    if not after_s:
        thread.start()
    work: Callable[[], Coroutine[Any, Any, Any]] = finish
    owner.run_worker(work, group=latest or "default", exclusive=bool(latest))


def tell(owner: Widget, text: str, **options: Any) -> None:
    """A passing message, which may hold anyone's text."""
    owner.app.notify(words.paragraphs(text), markup=False, **options)


def _explained(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return words.sentence(f"{error.filename}: {error.strerror}")
    if isinstance(error, ThreshlabError | OSError):
        return words.sentence(str(error))
    log.error("a job of the console failed", exc_info=error)
    return words.sentence(f"a fault in threshlab (see its log): {error!r}")
