"""Subject, experiment and booth in; a running session out."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import ClassVar, get_args

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input

from threshlab_console import experiments, wording
from threshlab_console.session import LOCAL, Listener, Session, is_virtual
from threshlab_console.ui import words
from threshlab_console.ui.screens.dialogs import Confirm
from threshlab_console.ui.screens.listening import Listening
from threshlab_console.ui.screens.page import Page, in_background, tell
from threshlab_console.ui.widgets.bars import KeyBar, TopBar
from threshlab_console.ui.widgets.drawing import Drawing
from threshlab_console.ui.widgets.finder import Finder
from threshlab_console.ui.widgets.lines import Line, wrapped
from threshlab_console.ui.widgets.session_form import SessionForm
from threshlab_console.ui.widgets.settings import SettingsForm
from threshlab_console.ui.work import drafts, history
from threshlab_console.ui.work.control import Seat
from threshlab_console.ui.work.drafts import Draft
from threshlab_protocol.errors import InvalidError
from threshlab_protocol.messages.procedure import Method, Procedure, keys_of


class NewSession(Page):
    place = "New session"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+r", "start", "Start"),
        Binding("ctrl+o", "settings", "Settings"),
        Binding("ctrl+l", "listen", "Listen"),
        Binding("ctrl+s", "save", "Save"),
        Binding("escape", "app.overview", "Back"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._form, self._settings = SessionForm(), SettingsForm()
        self._foot = Drawing(id="verdict")
        self._source = ""
        self._changes: dict[str, dict[str, str]] = {}  # For each source.
        self._draft: Draft | None = None
        self._fault = ""  # Of the source or its settings.
        self._advice: Sequence[str] = ()
        self._starting = False

    def compose(self) -> ComposeResult:
        yield TopBar()
        with Horizontal():
            yield self._form
            yield self._settings
        yield self._foot
        yield KeyBar()

    def on_mount(self) -> None:
        offered = drafts.offered(self.app.sources)
        self._form.experiment.offer(offered)
        self._form.experiment.choose(next(iter(self.app.sources or experiments.catalogue())))

    def restart(self) -> None:
        """Get ready for the next subject, in the chosen booth or else in a free one."""
        control, seats, chosen = self.control, self.control.seats, self.app.chosen
        booths = {name: words.badge(seat).text for name, seat in seats.items()}
        booths[spare := control.spare_virtual()] = "a new virtual booth"
        free = [name for name in (chosen, *seats) if seats[name].free and not seats[name].problem]
        # With every real booth taken, the form says so: it never falls back on simulation.
        alike = [name for name in (*free, spare) if is_virtual(name) == is_virtual(chosen)]
        self._form.restart(booths, alike[0] if alike else chosen)
        self._starting = False
        # One seed for every subject would give them all the same trials.
        for changes in self._changes.values():
            changes.pop("seed", None)
        self._settings.restart(self._settings.changes)
        in_background(self, partial(history.subjects, control.data), self._form.know)
        self._check()

    def show(self, seats: Mapping[str, Seat]) -> None:
        super().show(seats)
        self._judge()

    def on_descendant_focus(self) -> None:
        self._judge()

    @on(Finder.Moved)
    def _moved(self) -> None:
        if (source := self._form.experiment.chosen) != self._source:
            self._source, self._draft = source, None
            self._settings.restart(self._changes.setdefault(source, {}))
            self._check()
        self._judge()

    @on(SettingsForm.Edited)
    def _edited(self) -> None:
        changes = self._settings.changes
        if self._draft and self._draft.plan.items[0].kind == "adaptive":
            usual = self._draft.plan.items[0].setups[0].procedure.method
            _drop_other_methods(changes, changes.get("method", usual))
        self._check()

    @on(Input.Changed)
    @on(SettingsForm.Moved)
    def _typed(self) -> None:
        self._judge()

    @on(Input.Submitted)
    def _submitted(self, event: Input.Submitted) -> None:
        if event.input is self._form.experiment:
            self.action_start()
        else:
            self._form.experiment.focus()

    def action_start(self) -> None:
        form, control = self._form, self.control
        try:
            subject, listener = form.person(), form.listener()
        except InvalidError as error:
            tell(self, words.sentence(str(error)), severity="error")
            return
        booth, draft = form.booth.chosen, self._drafter()

        def make() -> Session:
            # Made afresh, since the check of the last key may still be under way.
            plan = draft().plan
            return Session.create(
                control.data, subject=subject, plan=plan, booth=booth, listener=listener
            )

        def start(yes: bool | None = True) -> None:
            if yes and not self._starting:
                self._starting = True
                job = partial(control.start, booth, make)
                in_background(self, job, partial(self._started, listener), failed=self._refused)

        if listener and not is_virtual(booth):
            question = f"Let a simulated listener drive {booth}?"
            consequence = (
                "If that booth is real, it will sound with nobody's answers to hold the level down."
                " Nobody should be wearing its headphones. The data will be marked as simulated."
            )
            self.app.push_screen(Confirm(question, consequence), start)
        else:
            start()

    def action_settings(self) -> None:
        self.set_focus(self.query_one("#setting"))

    def action_listen(self) -> None:
        booth = self._form.booth.chosen
        in_background(
            self,
            self._drafter(),
            lambda draft: self.app.push_screen(Listening(self.control, booth, draft.plan)),
            latest="listen",
        )

    def action_save(self) -> None:
        source, changes = self._source, dict(self._settings.changes)
        if source not in experiments.catalogue():
            tell(self, f"{source} has no saved defaults: keep its settings in a plan or its file.")
            return
        if not changes:
            tell(self, "No setting has been changed.")
            return

        def saved(_: object) -> None:
            tell(self, f"Saved. To undo it: threshlab defaults {source} --reset")
            self._changes[source].clear()
            self._source = ""
            self._moved()

        def save(yes: bool | None) -> None:
            if yes:
                in_background(self, partial(experiments.save_defaults, source, changes), saved)

        listed = ", ".join(f"{key} = {text}" for key, text in changes.items())
        consequence = f"From now on, every {source} on this computer starts with {listed}."
        self.app.push_screen(Confirm("Save as the lab's defaults?", consequence), save)

    def _drafter(self) -> Callable[[], Draft]:
        source = self._form.experiment.chosen
        return partial(drafts.draft, source, dict(self._changes.get(source, {})))

    def _check(self) -> None:
        self._advice = ()
        self.workers.cancel_group(self, "advice")
        in_background(self, self._drafter(), self._drafted, failed=self._faulted, latest="draft")

    def _drafted(self, draft: Draft) -> None:
        self._draft, self._fault = draft, ""
        self._settings.show(draft.settings, draft.steps)
        self._judge()
        ask = partial(drafts.advice, draft.plan, self.control.programs)
        in_background(
            self, ask, self._advised, failed=lambda why: self._advised([why]), latest="advice"
        )

    def _advised(self, advice: Sequence[str]) -> None:
        self._advice = advice
        self._judge()

    def _faulted(self, why: str) -> None:
        self._fault = why
        if not self._draft and self._settings.changes:
            # With no rows, the setting at fault could never be mended.
            usual = partial(drafts.draft, self._source, {})
            in_background(self, usual, self._show_usual, failed=lambda _: None, latest="draft")
        self._judge()

    def _show_usual(self, draft: Draft) -> None:
        self._draft = draft
        self._settings.show(draft.settings)

    def _started(self, listener: Listener | None, booth: str) -> None:
        if not listener and (booth == LOCAL or is_virtual(booth)):
            self.app.open_booth(booth)  # It has no keypad: the answers are given there.
        elif self in self.app.screen_stack:
            self.app.action_overview()
            self.app.choose(booth)

    def _refused(self, why: str) -> None:
        self._starting = False
        tell(self, why, title="Not started", severity="error", timeout=10)

    def _judge(self) -> None:
        setting = self._settings.current if self._settings.has_focus_within else None
        about = self._draft.description if self._draft else ""
        if setting:
            choices = f" ←→ {', '.join(setting.choices)}" if setting.choices else ""
            about = f"{setting.key}: {words.sentence(setting.help)}{choices}"
        self._foot.draw(_paint, about, self._advice, *self._verdict())

    def _verdict(self) -> tuple[str, str]:
        """What stands in the way, or else what would start; and its ink."""
        form = self._form
        if self._fault:
            return f"× {self._fault}", "bad strong"
        seat = self.control.seats.get(form.booth.chosen)
        if seat and not seat.free and not self._starting:
            return f"× Booth {seat.name} is in use: choose another.", "bad strong"
        if not form.subject.chosen or not self._draft:
            return "Type the subject's id, and press enter." * (not form.subject.chosen), "muted"
        try:
            subject, listener = form.person(), form.listener()
        except InvalidError as error:
            return f"× {words.sentence(str(error))}", "bad strong"
        plan, changed = self._draft.plan, len(self._settings.changes)
        parts = [
            f"✓ {subject.id} ({'known' if form.is_known else 'new'}) in {form.booth.chosen}",
            "SIMULATED" if listener or is_virtual(form.booth.chosen) else "",
            plan.title,
            wording.count(sum(item.blocks for item in plan.items), "block"),
            f"about {wording.duration(plan.duration_s)}",
            f"{changed} changed" if changed else "",
        ]
        return " · ".join(filter(None, parts)), "good strong"


def _drop_other_methods(changes: dict[str, str], method: str) -> None:
    """Their rows go when the method changes, and could then no longer be cleared."""
    if method in get_args(Method):
        for key in changes.keys() & (set(Procedure.__struct_fields__) - set(keys_of(method))):
            del changes[key]


def _paint(
    width: int, height: int, about: str, advice: Sequence[str], verdict: str, ink: str
) -> list[Line]:
    last = wrapped(verdict, ink, width, height)
    lines = wrapped(about, "muted", width, 2)
    lines += [row for each in advice for row in wrapped(f"! {each}", "warn", width)]
    room = height - len(last)
    return [*lines, *[[]] * room][:room] + last
