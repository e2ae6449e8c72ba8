"""A block at set values: easy practice, or a check on a threshold that was found."""

from collections.abc import Sequence
from functools import cached_property
from math import comb

from threshlab_console.session.blocks import Block, Next, Standing
from threshlab_console.session.booth_link import BoothLink
from threshlab_console.session.seeds import Draw, generator
from threshlab_console.store import Attempt
from threshlab_protocol.messages.engine import Estimate
from threshlab_protocol.transport import Engines

SIGNIFICANCE = 0.05


class FixedBlock(Block):
    """Its settings are `trials`, and for each track `values` (None omits it) and `expected`."""

    def standing(
        self, trials: Sequence[Attempt], *, engine: Engines, booth: BoothLink, detail: bool
    ) -> Standing:
        sequence = self._sequence
        if len(trials) == len(sequence):
            verdicts = tuple(self._verdict(track.number, trials) for track in self.row.tracks)
            return Standing(next=None, progress=1.0, estimates=verdicts)
        upcoming = sequence[len(trials)]
        value = self.rise.limited(upcoming.track, upcoming.value, trials, booth)
        return Standing(
            next=Next(track=upcoming.track, value=value, catch=upcoming.catch),
            progress=len(trials) / len(sequence),
            estimates=(None,) * len(self.setups),
        )

    @cached_property
    def _sequence(self) -> list[Next]:
        count = self.row.settings["trials"]
        signals, catches = [], []
        for track, setup in enumerate(self.setups, 1):
            if (value := self.row.settings["values"][track - 1]) is not None:
                signals += [Next(track=track, value=value)] * count
                # Without them, "yes" would always be right.
                silent = round(count * (setup.procedure.catch_rate or 0))
                catches += [Next(track=track, value=None, catch=True)] * silent
        first, rest = signals[:1], signals[1:] + catches
        order = generator(self.seed, Draw.TRACK, self.row.number, 0).permutation(len(rest))
        return first + [rest[k] for k in order]

    def _verdict(self, track: int, trials: Sequence[Attempt]) -> Estimate | None:
        value = self.row.settings["values"][track - 1]
        answers = [each.response for each in trials if (each.track, each.value) == (track, value)]
        if self.row.role != "check":
            return None
        if not answers:
            message = "There was no check: no threshold could be presented within the range."
            return Estimate(threshold=None, flags=("not-checked",), messages=(message,))
        expected = self.row.settings["expected"][track - 1]
        hits = answers.count(True)
        passed = binomial_p_value(hits, len(answers), expected) >= SIGNIFICANCE
        message = (
            f"{hits} of {len(answers)} at the threshold, which is"
            f" {'in line with' if passed else 'too far from'} the {expected:.0%} expected."
        )
        flag = "check-passed" if passed else "check-failed"
        return Estimate(threshold=None, p_target=expected, flags=(flag,), messages=(message,))


def binomial_p_value(hits: int, trials: int, p: float) -> float:
    """Two-sided and exact: the chance of all the counts that are no likelier than `hits`."""
    chances = [comb(trials, k) * p**k * (1 - p) ** (trials - k) for k in range(trials + 1)]
    return sum(chance for chance in chances if chance <= chances[hits] * (1 + 1e-9))
