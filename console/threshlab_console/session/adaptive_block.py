"""A block whose values an engine picks: one track, or several interleaved."""

from collections.abc import Sequence
from functools import cached_property

from threshlab_console.session.blocks import Block, Next, Standing
from threshlab_console.session.booth_link import BoothLink
from threshlab_console.session.pooling import for_engine
from threshlab_console.session.seeds import Draw, generator
from threshlab_console.store import Attempt
from threshlab_protocol.messages.engine import Step, StepRequest
from threshlab_protocol.transport import Engines


class AdaptiveBlock(Block):
    @cached_property
    def _asked(self) -> dict[int, tuple[StepRequest, Step]]:
        """Each track's last step, since a trial changes only one of them."""
        return {}

    def standing(
        self, trials: Sequence[Attempt], *, engine: Engines, booth: BoothLink, detail: bool
    ) -> Standing:
        steps, shares = [], []
        for track, setup in enumerate(self.setups, 1):
            own = tuple(
                for_engine(each.value, each.response, each.catch, each.key)
                for each in trials
                if each.track == track
            )
            request = StepRequest(procedure=setup.procedure, history=own, detail=detail)
            if track not in self._asked or self._asked[track][0] != request:
                self._asked[track] = request, engine.ask(request, Step)
            steps.append(step := self._asked[track][1])
            shares.append(
                1.0 if step.done else len(own) / max(setup.procedure.most_trials, len(own) + 1)
            )
        return Standing(
            next=self._choose(steps, shares, trials, booth),
            progress=sum(shares) / len(shares),
            estimates=tuple(step.estimate if trials else None for step in steps),
            posteriors=tuple(step.posterior for step in steps),
            curves=tuple(step.curve for step in steps),
        )

    def _choose(
        self, steps: list[Step], shares: list[float], trials: Sequence[Attempt], booth: BoothLink
    ) -> Next | None:
        left = [1 - share for share in shares]
        if not any(left):
            return None
        # Drawn by what each has left, so that the tracks stay mixed until the block's end.
        rng = generator(self.seed, Draw.TRACK, self.row.number, len(trials) + 1)
        index = int(rng.choice(len(left), p=[each / sum(left) for each in left]))
        step = steps[index]
        value = self.rise.limited(index + 1, step.value, trials, booth)
        return Next(track=index + 1, value=value, catch=step.catch)
