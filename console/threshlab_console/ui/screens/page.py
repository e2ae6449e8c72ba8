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

if TYPE_CHECKING:
    from threshlab_console.ui.app import ConsoleApp

log = logging.getLogger(__name__)

T = TypeVar("T")


class Page(Screen[None]):
    COMPONENT_CLASSES: ClassVar[set[str]] = INKS
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (140, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (36, "-tall")]  # noqa: RUF012
    app: "ConsoleApp"
    place = ""

    @property
    def control(self) -> Control:
        return self.app.control

    def show(self, seats: Mapping[str, Seat]) -> None:
        """Called whenever a booth changes while the screen is in view."""
        self.query_one(TopBar).show(self.place, list(seats.values()))

    def on_screen_resume(self) -> None:
        self.show(self.control.seats)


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
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(job())
        except (ThreshlabError, OSError) as error:
            future.set_exception(error)
        except BaseException as error:
            log.exception("a job of the console failed")
            future.set_exception(ThreshlabError(f"a fault in threshlab (see its log): {error!r}"))

    async def finish() -> None:
        if after_s:
            await asyncio.sleep(after_s)
            thread.start()
        try:
            result = await asyncio.wrap_future(future)
        except (ThreshlabError, OSError) as error:
            text = words.sentence(str(error))
            failed(text) if failed else tell(owner, text, severity="error", timeout=15)
        else:
            if then:
                then(result)

    thread = threading.Thread(target=run, daemon=True)
    if not after_s:
        thread.start()
    work: Callable[[], Coroutine[Any, Any, Any]] = finish
    owner.run_worker(work, group=latest or "default", exclusive=bool(latest))


def tell(owner: Widget, text: str, **options: Any) -> None:
    """A passing message, which may hold anyone's text."""
    owner.app.notify(words.paragraphs(text), markup=False, **options)
