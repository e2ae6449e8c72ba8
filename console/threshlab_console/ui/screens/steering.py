"""The keys that steer the chosen booth's session, the same in the overview and the booth view."""

from collections.abc import Mapping
from typing import ClassVar

from textual.binding import Binding, BindingType

from threshlab_console.session import Snapshot
from threshlab_console.session import snapshot as intents
from threshlab_console.ui.screens.dialogs import Ask, Confirm
from threshlab_console.ui.screens.notes import take_note
from threshlab_console.ui.screens.page import Page, tell
from threshlab_console.ui.work.control import Seat

_WHILE_LIVE = {"pause", "stop", "skip", "repeat", "add_block", "message"}
_STEERING = _WHILE_LIVE | {"resume", "note", "clear"}


class Steering(Page):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("p,space", "pause", "Pause", key_display="p"),
        Binding("p,space", "resume", "Resume", key_display="p"),
        Binding("x", "stop", "Stop"),
        Binding("c", "clear", "Clear"),
        Binding("w", "note", "Note"),
        Binding("m", "message", "Message"),
        Binding("s", "skip", "Skip block"),
        Binding("b", "repeat", "Repeat block"),
        Binding("plus", "add_block", "Add block", key_display="+"),
    ]

    _offered: frozenset[str] = frozenset()

    @property
    def seat(self) -> Seat:
        return self.control.seats[self.app.chosen]

    def show(self, seats: Mapping[str, Seat]) -> None:
        super().show(seats)
        if (offered := _possible(self.seat)) != self._offered:
            self._offered = offered
            self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in _STEERING or action in _possible(self.seat)

    def action_pause(self) -> None:
        self.control.send(self.seat.name, intents.Pause())

    def action_resume(self) -> None:
        if self.seat.live:
            self.control.send(self.seat.name, intents.Resume())
        else:
            self.app.resume(self._snapshot.session)

    def action_stop(self) -> None:
        self._confirm(
            "Stop the session",
            "Every trial so far is kept, and the session can be resumed later.",
            intents.Stop(),
        )

    def action_clear(self) -> None:
        self.control.clear(self.seat.name)

    def action_skip(self) -> None:
        self._confirm(
            "Skip the block",
            "Its trials are kept, but it will not count, and nothing takes its place.",
            intents.SkipBlock(),
        )

    def action_repeat(self) -> None:
        self._confirm(
            "Repeat the block",
            "Its trials are kept, but it will not count: a new block takes its place.",
            intents.RepeatBlock(),
        )

    def action_add_block(self) -> None:
        self.control.send(self.seat.name, intents.AddBlock())
        tell(self, f"One more block in {self.seat.name}.", timeout=3)

    def action_note(self) -> None:
        take_note(self, self._snapshot.session, lambda: tell(self, "Noted.", timeout=2))

    def action_message(self) -> None:
        booth = self.seat.name
        ask = Ask(
            f"Message to {self._snapshot.session.subject} in {booth}",
            "The trials wait until the subject has read it and pressed a key.",
        )

        def answered(text: str | None) -> None:
            if text:
                self.control.send(booth, intents.Tell(text))

        self.app.push_screen(ask, answered)

    @property
    def _snapshot(self) -> Snapshot:
        assert self.seat.snapshot
        return self.seat.snapshot

    def _confirm(self, what: str, consequence: str, intent: intents.Intent) -> None:
        booth, asked = self.seat.name, self._snapshot

        def answered(yes: bool | None) -> None:
            now = self.control.seats[booth].live
            if not yes or not now:
                return
            # The trials go on under the question, and the answer must not hit the next block.
            if isinstance(intent, intents.Stop) or len(now.blocks) == len(asked.blocks):
                self.control.send(booth, intent)
            else:
                tell(self, "That block has ended meanwhile. You can exclude it in Review.")

        question = f"{what} of {asked.session.subject} in {booth}?"
        self.app.push_screen(Confirm(question, consequence), answered)


def _possible(seat: Seat) -> frozenset[str]:
    if not seat.snapshot or seat.held_by:
        return frozenset()
    snapshot = seat.snapshot
    if snapshot.ended:
        # One that failed before its first block has left nothing in the store.
        stored = bool(snapshot.blocks)
        resumable = stored and snapshot.state in ("stopped", "failed") and seat.free
        return frozenset(["clear"] + ["note"] * stored + ["resume"] * resumable)
    actions = _WHILE_LIVE | {"note"}
    if not snapshot.blocks or snapshot.blocks[-1].state != "open":
        actions -= {"skip", "repeat"} if snapshot.blocks else {"skip", "repeat", "add_block"}
    return frozenset(actions - {"pause"} | {"resume"} if snapshot.state == "paused" else actions)
