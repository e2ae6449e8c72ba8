"""A simulated listener. It is told the value; it hears nothing."""

import math
from typing import Annotated

from msgspec import Meta

from threshlab_console.experiments import Setup
from threshlab_console.session.plan import Plan
from threshlab_protocol.errors import unknown
from threshlab_protocol.messages import Record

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
