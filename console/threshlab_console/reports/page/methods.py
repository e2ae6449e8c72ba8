"""A methods paragraph, from the settings that were stored with each block as it ran."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import PurePath

import msgspec

from threshlab_console import audiogram, experiments
from threshlab_console.experiments import Setup
from threshlab_console.reports import facts
from threshlab_console.reports.page.procedures import ProcedureWords, listed
from threshlab_console.session import Plan
from threshlab_console.session.plan import Item, Rules
from threshlab_console.session.pooling import Member, groups
from threshlab_console.store import SessionRow, Store
from threshlab_console.wording import count
from threshlab_protocol.audio import db_fs

_EARS = {"both": "both ears", "left": "the left ear", "right": "the right ear"}
_MASKER_EARS = _EARS | {"same": "the same ear or ears", "other": "the other ear"}
_IMPORTED = {"green": "maximum-likelihood", "pest": "PEST"}
_MOST_NAMED = 12


class Methods:
    def __init__(self, store: Store) -> None:
        @lru_cache(maxsize=16)
        def schedule(session_id: int) -> list[Item]:
            session = store.session(session_id)
            if session.plan is None:
                return []
            return msgspec.convert(session.plan, Plan).schedule(
                seed=session.seed, turn=session.turn
            )

        self._schedule = schedule

    def paragraphs(self, members: Sequence[Member]) -> list[str]:
        """Of tracks that measure one thing: one paragraph, or more if their settings differed."""
        counted = [each for each in members if each.block.counts]
        if not counted:
            return []
        parts = [
            [_listeners(members, counted)],
            _variants(counted, self._procedure),
            _variants(counted, lambda each: _apparatus(each.session)),
            [_analysis(counted)],
        ]
        texts = [text for part in parts for text in part if text]
        return texts if any(len(part) > 1 for part in parts) else [" ".join(texts)]

    def _procedure(self, member: Member) -> str:
        block, setup = member.block, member.track.setup
        if block.kind == "audiogram":
            return audiogram.methods_text(block.settings)
        if setup is None:
            return _imported(member)
        items = self._schedule(member.session.id)
        rules = items[block.item].rules if items else Rules()
        words = ProcedureWords(setup.procedure, member.track, rules)
        sentences = [*_stimulus(member, setup, rules), *_trial(setup), *words.sentences()]
        if len(block.tracks) > 1:
            sentences.append(f"Each block interleaved {len(block.tracks)} tracks at random.")
        return " ".join([*sentences, *_rules(setup, rules, words)])


def _variants(members: Sequence[Member], words: Callable[[Member], str]) -> list[str]:
    sessions: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for member in members:
        sessions[words(member)][member.session.id].append(member.block.number)
    if len(sessions) == 1:
        return list(sessions)
    return [f"In {_where(blocks)}: {text}" for text, blocks in sessions.items() if text]


def _where(blocks: dict[int, list[int]]) -> str:
    total = count(sum(len(set(each)) for each in blocks.values()), "block")
    if len(blocks) > _MOST_NAMED:
        return f"{total} of {len(blocks):,} sessions"
    return f"{total} of session{'s' * (len(blocks) > 1)} {listed(sorted(blocks))}"


def _listeners(members: Sequence[Member], counted: Sequence[Member]) -> str:
    blocks = defaultdict(set)
    for member in counted:
        blocks[member.session.subject].add(member.block.id)
    fewest, most = min(map(len, blocks.values())), max(map(len, blocks.values()))
    noun = "audiogram" if counted[0].block.kind == "audiogram" else "block"
    each = count(most, noun) if fewest == most else f"{fewest} to {most} {noun}s"
    who = count(len(blocks), "simulated listener" if counted[0].session.simulated else "listener")
    text = f"{who} completed {each}{' each' * (len(blocks) > 1)}."
    left_out = defaultdict(set)
    for member in members:
        if member.block.role == "test" and not member.block.counts:
            left_out[facts.status(member.block)].add(member.block.id)
    if left_out:
        kinds = (count(len(ids), f"{status} block") for status, ids in left_out.items())
        text += f" The analysis leaves out {listed(kinds)}."
    return text


def _stimulus(member: Member, setup: Setup, rules: Rules) -> Iterator[str]:
    units, about = {"level": "dB SPL", "frequency": "Hz"}, ""
    # Describing a custom experiment would run its file, which may be gone, or another lab's.
    if setup.experiment in experiments.catalogue() and not setup.sha256:
        units = {each.key: each.unit for each in experiments.describe(setup)}
        experiment = experiments.experiment_of(setup)
        about = f", which varies {experiment.value}" if experiment.value else ""

    def amount(value: object, unit: str) -> str:
        if unit == "dB SPL" and isinstance(value, int | float) and member.is_uncalibrated:
            value, unit = db_fs(value), "dB FS"
        return f"{_plain(value)} {unit}".rstrip()

    amounts = {key: amount(value, units.get(key, "")) for key, value in setup.parameters.items()}
    if rule := rules.sensation_level:
        amounts["level"] = f"{rule.db:g} dB above the listener's threshold in step {rule.of}"
    settings = [f"{key.replace('_', ' ')} {text}" for key, text in amounts.items() if key != "ear"]
    ear = _EARS[setup.parameters.get("ear", "both")]
    yield f"The experiment was {setup.experiment}{about}, presented to {ear}."
    if settings:
        yield f"Its settings were: {'; '.join(settings)}."
    if setup.rove_db:
        yield f"Each interval's level was roved over a range of {setup.rove_db:g} dB."
    if setup.masker != "none":
        yield (
            f"Continuous {setup.masker} noise ({setup.masker_low_hz:g} to {setup.masker_high_hz:g}"
            f" Hz, {amount(setup.masker_level, 'dB SPL')}) played in"
            f" {_MASKER_EARS[setup.masker_ear]}."
        )


def _plain(value: object) -> str:
    """A file goes by its name: its folder may name the person at the machine."""
    if isinstance(value, list | tuple):
        return ", ".join(map(_plain, value))
    if isinstance(value, str) and PurePath(value).is_absolute():
        return PurePath(value).name
    return experiments.as_text(value)


def _trial(setup: Setup) -> Iterator[str]:
    procedure = setup.procedure
    if procedure.task == "yes-no":
        task = "Each trial had one interval, and was answered “yes” or “no”"
    else:
        layout = "" if setup.layout == "plain" else f" in an {setup.layout.upper()} layout"
        task = (
            f"Each trial was a {procedure.intervals}-alternative forced choice{layout}, with"
            f" {setup.intervals} intervals {setup.isi_ms:g} ms apart"
        )
    limit = f" within {setup.timeout_s:g} s" if setup.timeout_s else ""
    yield (
        f"{task}{limit and f', with an answer due{limit}'}; {'' if setup.feedback else 'no '}"
        f"feedback was given, and the next trial followed {setup.pause_ms:g} ms after the answer."
    )


def _rules(setup: Setup, rules: Rules, words: ProcedureWords) -> Iterator[str]:
    if setup.practice:
        yield f"{count(setup.practice, 'easy practice trial')} came first."
    if train := rules.train:
        yield (
            f"Training, which was not analysed, went on until the threshold was at most"
            f" {words.value(train.until)}, for up to {count(train.max_blocks, 'block')}."
        )
    if agree := rules.agree:
        factor = setup.procedure.scale == "log"
        within = f"a factor of {agree.within:g}" if factor else words.width(agree.within)
        yield (
            f"Testing went on until {setup.blocks} thresholds lay within {within} of each other,"
            f" for up to {count(agree.max_extra, 'further block')}."
        )
    if screen := rules.screen:
        yield f"A listener went on only with a threshold of at most {words.value(screen.at_most)}."
    if rules.check:
        yield f"The threshold was then checked with {count(rules.check, 'trial')} at that value."


def _imported(member: Member) -> str:
    method, task, _, p_target = facts.design(member)
    known = [f"{_IMPORTED.get(method or '', method)} procedure"]
    known += [task] if task else []
    known += [f"tracking {p_target:.1%}"] if p_target else []
    return (
        f"The data were imported from a file in the MLP toolbox's format ({', '.join(known)}),"
        " which records neither the stimulus, the apparatus nor the other settings."
    )


def _apparatus(session: SessionRow) -> str:
    booth = session.booth_info
    if booth is None:
        return ""
    program = f"threshlab {session.version}"
    if booth.virtual:
        return f"The sessions ran in {program} on a virtual booth, which plays no sound."
    text = (
        f"Sounds were synthesised by {program} at {booth.rate_hz} Hz, and played on {booth.device}"
    )
    if calibration := booth.calibration:
        return f"{text} through {calibration.headphones}, calibrated on {calibration.date[:10]}."
    return f"{text}. The output was not calibrated, so levels are given re full scale (dB FS)."


def _analysis(counted: Sequence[Member]) -> str:
    if counted[0].block.kind == "audiogram":
        return ""
    pooled = (_pooling(group) for group in groups(counted) if len(group) > 1)
    sentences = list(dict.fromkeys(pooled))
    if missing := sum(each.track.result.threshold is None for each in counted):
        sentences.append(f"{count(missing, 'block')} gave no threshold.")
    return " ".join(sentences)


def _pooling(group: Sequence[Member]) -> str:
    designs = [facts.design(each) for each in group]
    if group[0].track.setup is None:
        mean = "geometric mean" if designs[0].scale == "log" else "mean"
        return f"An imported session's threshold is the {mean} of its blocks' thresholds."
    how = "Bayesian estimate: the posterior mean, with its 95% credible interval"
    if all(each.method == "constant" for each in designs):
        how = "maximum-likelihood fit, with its 95% interval"
    return f"The trials of a listener's blocks were pooled into one {how}."
