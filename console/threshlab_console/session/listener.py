"""A simulated listener. It is told the value; it hears nothing."""

import math
from collections.abc import Sequence
from typing import Annotated, Self

from msgspec import Meta

from threshlab_console.experiments import Setup
from threshlab_console.session.plan import Plan
from threshlab_protocol.errors import InvalidError, unknown
from threshlab_protocol.messages import Record
from threshlab_protocol.settings import assignments, parse

LAPSE = 0.01
FALSE_ALARM_RATE = 0.02


class Listener(Record, frozen=True, kw_only=True):
    """Logistic, with the slope that the procedure assumes, and a few slips.

    Its threshold is the one `named` for the step or the experiment, or else `threshold`, or else
    the middle of the range.
    """

    threshold: float | None = None
    named: dict[str, float] = {}  # noqa: RUF012 (msgspec copies it)
    pace_s: Annotated[float, Meta(ge=0, le=600)] = 0.0  # The least time that it takes for a trial.

    @classmethod
    def from_words(cls, words: Sequence[str], *, pace_s: float) -> Self:
        """Each is a threshold, STEP=THRESHOLD, or "middle"."""
        named = assignments(word for word in words if "=" in word)
        plain = " ".join(word for word in words if "=" not in word and word != "middle")
        try:
            return parse(cls, {"threshold": plain, "named": named, "pace_s": pace_s})
        except InvalidError as error:
            raise InvalidError(f"the simulated listener's {error}") from None

    def check(self, plan: Plan) -> None:
        known = {
            name: None for item in plan.items for name in (item.step, item.setups[0].experiment)
        }
        for name in self.named:
            if name not in known:
                raise unknown("step or experiment", name, known)

    def chance(self, step: str, setup: Setup, value: float | None) -> float:
        """Of a correct answer, or of "yes"."""
        procedure = setup.procedure
        guess = FALSE_ALARM_RATE if procedure.task == "yes-no" else procedure.chance
        if value is None:
            return guess
        is_log = procedure.scale == "log"
        axis = _log10 if is_log else float
        threshold = self.named.get(step, self.named.get(setup.experiment, self.threshold))
        middle = (axis(procedure.low) + axis(procedure.high)) / 2
        above = axis(value) - (middle if threshold is None else axis(threshold))
        assumed = procedure.slope if procedure.function == "logistic" else None
        slope = assumed or (4.0 if is_log else 0.5)
        share = max(((procedure.p_target or (1 + guess) / 2) - guess) / (1 - guess), 1e-6)
        z = slope * above + math.log(share / (1 - share))
        return guess + (1 - guess - LAPSE) * (1 + math.tanh(z / 2)) / 2


def _log10(value: float) -> float:
    return math.log10(value) if value > 0 else -math.inf
