"""A session's life: it begins, meets faults and pauses, and ends.

After any fault or interruption it takes the booth again and derives its next action from the stored
rows, so starting, recovering and resuming are one path.
"""

import logging
import platform
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Self

import msgspec
from filelock import BaseFileLock

from threshlab_console.session.agenda import Agenda
from threshlab_console.session.booth_link import BoothLink
from threshlab_console.session.desk import Desk, Interrupted, Stopped
from threshlab_console.session.kinds import KINDS
from threshlab_console.session.listener import Listener
from threshlab_console.session.plan import Plan
from threshlab_console.session.programs import Programs
from threshlab_console.session.rules import Ending
from threshlab_console.session.runner import Runner, settle
from threshlab_console.session.seeds import MAX_SEED
from threshlab_console.session.snapshot import Alert, Intent, Snapshot
from threshlab_console.store import SessionRow, Store, StoreError, Subject, now
from threshlab_protocol.errors import InvalidError, RefusedError, ThreshlabError, UnreachableError
from threshlab_protocol.messages.booth import BoothInfo
from threshlab_protocol.messages.engine import Advice, AdviceRequest, EngineStatus, StatusRequest
from threshlab_protocol.transport import Engines

log = logging.getLogger(__name__)

PATIENCE_S = 60.0
RETRY_S = 0.2
PASSING_REFUSALS = {"no-lease", "expired", "busy", "no-device", "unknown-presentation", "silenced"}
SILENCED = Alert("silenced", "The booth was silenced: resume when it is safe.")


class Session:
    """Make one with `create` or `resume`, then call `run` once, on any thread."""

    def __init__(self, row: SessionRow, store: Store, lock: BaseFileLock) -> None:
        self.id = row.id
        self._store = store
        self._lock = lock
        self._listener = msgspec.convert(row.listener, Listener | None)
        self._agenda = Agenda(row, msgspec.convert(row.plan, Plan), store)
        self._desk = Desk(self._agenda, store)
        self._booth: BoothLink | None = None
        self._engine: Engines | None = None
        self._began = False

    @classmethod
    def create(
        cls,
        folder: Path,
        *,
        subject: Subject,
        plan: Plan,
        booth: str,
        seed: int | None = None,
        listener: Listener | None = None,
        turn: int | None = None,
    ) -> Self:
        """`turn` picks the row of a Latin square, from 0; by default, the first that is free."""
        if seed is None:
            seed = plan.items[0].setups[0].procedure.seed or secrets.randbits(31)
        if not 0 <= seed <= MAX_SEED:
            raise InvalidError(f"the seed must be from 0 to {MAX_SEED}, not {seed}")
        if listener:
            listener.check(plan)
        store = Store(folder, create=True)
        with store.closed_on_error(), store.transaction():
            store.save_subject(subject)
            if turn is None:
                turn = store.turn(subject.id, plan.title, simulated=bool(listener))
            row = SessionRow(
                subject=subject.id,
                age=store.subject(subject.id).age,
                started=now(),
                title=plan.title,
                booth=booth,
                simulated=bool(listener),
                listener=msgspec.to_builtins(listener),
                plan=msgspec.to_builtins(plan),
                seed=seed,
                turn=turn,
                holder=secrets.token_hex(16),
                version=version("threshlab"),
            )
            row = store.add_session(row)
            # Locked before it is committed, so no other console ever sees it as interrupted.
            return cls(row, store, store.lock(row.id))

    @classmethod
    def resume(cls, folder: Path, session_id: int, *, booth: str | None = None) -> Self:
        """`booth` is for one that has a new address: its calibration must be the same."""
        store = Store(folder)
        with store.closed_on_error():
            store.session(session_id)
            lock = store.lock(session_id)
            row = store.session(session_id)
            if row.state not in ("open", "stopped"):
                lock.release()
                raise InvalidError(f"session {session_id} has ended, and cannot be resumed")
            return cls(msgspec.structs.replace(row, booth=booth or row.booth), store, lock)

    @property
    def snapshot(self) -> Snapshot:
        return self._desk.snapshot

    def send(self, intent: Intent) -> None:
        """From any thread. It never waits."""
        self._desk.intents.put(intent)

    def run(
        self,
        programs: Programs,
        *,
        attended: bool = False,
        on_change: Callable[[Snapshot], None] | None = None,
        patience_s: float = PATIENCE_S,
    ) -> Snapshot:
        """Run to the end, and return the last snapshot. A fault is its state, and is never raised.

        `attended` says that someone can send `Resume`; otherwise what would pause the session fails
        it. A booth or an engine that is lost for `patience_s` pauses it. `on_change` is called on
        this thread.
        """
        desk = self._desk
        desk.on_change = on_change
        log.info("session %d starts", self.id)
        state, trouble = "failed", None
        try:
            try:
                ending = self._persist(programs, attended=attended, patience_s=patience_s)
            except Stopped:
                ending = Ending("stopped")
            finally:
                self._wind_down()
            self._change(state=ending.state, reason=ending.reason)
            state = ending.state
        except ThreshlabError as error:
            log.error("session %d failed: %s", self.id, error)
            trouble = Alert("failed", str(error))
        except Exception as error:
            log.exception("session %d met a fault in threshlab", self.id)
            trouble = Alert("failed", f"a fault in threshlab (see its log): {error!r}")
        finally:
            self._close()
        log.info("session %d is %s", self.id, state)
        desk.hold = None
        desk.waiting_for(trouble, state=state, keys=())
        return desk.snapshot

    def _persist(self, programs: Programs, *, attended: bool, patience_s: float) -> Ending:
        desk = self._desk
        programs.start(self._agenda.session.booth)
        lost_s: float | None = None
        while True:
            try:
                if desk.hold:
                    self._stay_paused(attended=attended)
                    lost_s = None
                booth, engine = self._connect(programs), self._ask_engine(programs)
                self._agenda.check(booth)
                self._began, lost_s = True, None
                if not desk.hold:
                    desk.recovered()
                    return Runner(
                        agenda=self._agenda,
                        store=self._store,
                        desk=desk,
                        booth=booth,
                        engine=engine,
                        listener=self._listener,
                        attended=attended,
                    ).run()
            except Interrupted:
                continue
            except (StoreError, UnreachableError, RefusedError) as error:
                if not self._began:
                    raise
                lost_s = lost_s or time.monotonic()
                with suppress(Interrupted):
                    self._meet(error, out_of_patience=time.monotonic() - lost_s > patience_s)

    def _meet(self, error: ThreshlabError, *, out_of_patience: bool) -> None:
        """Wait a fault out if it may pass by itself, and pause for one that needs a person."""
        log.warning("session %d: %s", self.id, error)
        desk = self._desk
        code = error.code if isinstance(error, RefusedError) else None
        if isinstance(error, StoreError):
            desk.pause(Alert("disk", f"{error}: make room or mend the disk, then resume."))
        if code == "dose":
            desk.pause(Alert("dose", f"{error}: stop for today."))
        if code and code not in PASSING_REFUSALS:
            raise error
        # A booth that says its device is gone is still there to say when it is back.
        if out_of_patience and code != "no-device":
            desk.pause(Alert("lost", f"{error}: bring it back, then resume."))
        alert = Alert("lost", f"{error}. The session goes on when it is back.")
        desk.waiting_for(alert, state="waiting")
        desk.attend(RETRY_S)

    def _connect(self, programs: Programs) -> BoothLink:
        """Take the booth, in silence, and collect whatever it still holds for us."""
        session = self._agenda.session
        if self._booth:
            self._booth.close()
            self._booth = None
        self._booth = booth = BoothLink(programs.booth(session.booth))
        _refuse_another(booth.info, session)
        if booth.status.state == "silenced" and self._began and not self._desk.resumed:
            self._desk.hold = self._desk.hold or SILENCED
        token, dose = self._store.dose(session)
        label = f"session {session.id} on {platform.node()}"
        kept = booth.acquire(holder=session.holder, label=label, subject=token, dose=dose)
        self._desk.resumed = False
        self._agenda.reload()
        self._collect(booth)
        if kept:
            booth.acknowledge(kept.id)
        if booth.status.state == "no-device":
            raise RefusedError("no-device", booth.status.problem or "the sound card is gone")
        if not self._began:
            simulated = session.simulated or booth.info.virtual
            info = session.booth_info or booth.info
            self._change(state="open", booth=session.booth, booth_info=info, simulated=simulated)
        return booth

    def _collect(self, booth: BoothLink) -> None:
        for block in self._agenda.blocks[-1:]:
            for attempt in self._store.attempts(block.id):
                if attempt.status == "pending" and attempt.presentation:
                    result = booth.recall(attempt.presentation)
                    no = KINDS[block.kind].silence_is_no
                    settle(self._store, attempt, result, silence_is_no=no)
                    booth.acknowledge(result.id)

    def _ask_engine(self, programs: Programs) -> Engines:
        """Make sure of an engine before any sound, and at the start get its advice."""
        if self._engine:
            self._engine.close()
        self._engine = engine = programs.engine()
        procedures = {
            setup.procedure: None
            for item in self._agenda.items
            for setup in item.setups
            if item.kind == "adaptive"
        }
        engine.ask(StatusRequest(), EngineStatus)
        if not self._began:
            answers = [engine.ask(AdviceRequest(procedure=each), Advice) for each in procedures]
            advice = dict.fromkeys(message for answer in answers for message in answer.messages)
            self._desk.publish(advice=tuple(advice))
        return engine

    def _stay_paused(self, *, attended: bool) -> None:
        desk = self._desk
        assert desk.hold
        log.info("session %d pauses: %s", self.id, desk.hold.kind)
        desk.waiting_for(None, state="paused")
        self._wind_down()
        if not attended:
            raise ThreshlabError(desk.hold.text.removesuffix("."))
        shown = None
        while desk.hold:
            # Neither a lost booth nor a full disk is a reason to stop waiting.
            with suppress(ThreshlabError):
                if self._booth and shown != desk.message:
                    shown = desk.message
                    self._booth.show(shown)
                elif self._booth:
                    self._booth.renew()
            with suppress(Interrupted):
                desk.attend(1.0)

    def _wind_down(self) -> None:
        """Fall silent, and keep an answer that has just been given, as far as faults allow."""
        if self._booth and self._booth.held:
            with suppress(ThreshlabError):
                self._booth.background(None)
                self._collect(self._booth)

    def _change(self, **columns: object) -> None:
        self._agenda.session = self._store.update(self._agenda.session, **columns)

    def _close(self) -> None:
        if self._booth:
            self._booth.release()
            self._booth.close()
        if self._engine:
            self._engine.close()
        if not self._began:
            with suppress(StoreError):
                self._store.discard_if_empty(self._agenda.session)
        self._store.close()
        self._lock.release()


def _refuse_another(booth: BoothInfo, session: SessionRow) -> None:
    """Trials under two calibrations or rates would not be one measurement."""

    def scale(info: BoothInfo) -> str:
        how = f"calibration {info.calibration.id}" if info.calibration else "no calibration"
        return f"{how} on {info.device} at {info.rate_hz} Hz"

    if session.booth_info and scale(booth) != scale(session.booth_info):
        raise InvalidError(
            f"session {session.id} began with {scale(session.booth_info)}, and booth {booth.name}"
            f" now has {scale(booth)}: restore that, or start a new session"
        )
