"""The method of constant stimuli."""

from collections.abc import Sequence

from threshlab_engine.chance import uniform
from threshlab_engine.posterior import Posterior
from threshlab_engine.procedures.base import Method
from threshlab_engine.resolving import given
from threshlab_protocol.messages.engine import Trial
from threshlab_protocol.messages.procedure import Procedure


class Constant(Method):
    """Each round presents every value once, in a shuffled order."""

    def __init__(self, procedure: Procedure, posterior: Posterior) -> None:
        super().__init__(procedure, posterior)
        self._trials: list[Trial] = []

    def record(self, trials: Sequence[Trial]) -> None:
        self._trials += trials

    def first_value(self) -> float:
        return self.next_value()

    def next_value(self) -> float:
        values, seed = given(self.procedure.values), self.procedure.seed
        presented = sum(trial.value is not None and not trial.catch for trial in self._trials)
        place = presented % len(values)
        order = sorted(
            range(len(values)), key=lambda index: uniform(seed, "order", presented - place + index)
        )
        return values[order[place]]

    def catch_due(self, count: int) -> bool:
        """Exactly the set share, spread at random, so that the rounds come out whole."""
        total = given(self.procedure.trials)
        owed = round(total * given(self.procedure.catch_rate))
        owed -= sum(trial.value is None or trial.catch for trial in self._trials)
        return uniform(self.procedure.seed, "catch", count) * (total - count) < owed

    def threshold(self) -> float:
        return self.posterior.belief().mean()
