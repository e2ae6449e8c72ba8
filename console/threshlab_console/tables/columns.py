"""Finds the levels and the answers in a table, however its program or its author named them."""

import math
import re
from dataclasses import dataclass

import numpy as np

from threshlab_console.tables import counts, names
from threshlab_console.tables.levels import Mask, find_level, read_levels
from threshlab_console.tables.names import named, only, stem
from threshlab_console.tables.numerals import CODES, numeral
from threshlab_console.tables.table import Column, Floats, Table, spelling
from threshlab_protocol.answers import ANSWERS, is_missing, score
from threshlab_protocol.errors import InvalidError

_COUNTS_YES = re.compile(r"(n|num|%|percent|p|prop|proportion)?(yes|heard)")
_ACCURACY = re.compile(r".*(correct|richtig).*|corr|acc|accuracy|pc")
_YES_OR_NO = re.compile(r"y(es)?|no?|(not )?heard|ja|nein")


@dataclass(frozen=True, kw_only=True)
class Choice:
    """The columns that the user named. `trials` may be a number instead."""

    x: str | None = None
    response: str | None = None
    successes: str | None = None
    trials: str | None = None


@dataclass(frozen=True, kw_only=True)
class Answers:
    """One entry for each of the table's rows, NaN where it is missing."""

    x: Floats
    successes: Floats
    trials: Floats | None  # None: each row is one trial.
    columns: dict[str, str]  # The name of the column behind each of the three.
    notes: list[str]
    yes_no: bool  # The task was yes/no, as given or as the answers plainly show.


def read_answers(table: Table, choice: Choice, *, own: bool, yes_no: bool) -> Answers:
    """`own` says that threshlab wrote the table, and `yes_no` that the task is known to be so."""
    if choice.response and (choice.successes or choice.trials):
        raise InvalidError("give either --response, or --successes and --trials")
    taken = [name for name in (choice.response, choice.successes, choice.trials) if name]
    level = table.column(choice.x) if choice.x else find_level(table, taken)
    present = ~np.isnan(level.numbers())
    if choice.response:
        scored: Column | None = table.column(choice.response)
    else:
        scored = None if taken else _find_response(table, present)
    if scored is None:
        scored = (
            table.column(choice.successes)
            if choice.successes
            else counts.find_successes(table, choice.trials)
        )
        trials, source = counts.read_trials(scored, choice.trials)
        successes, notes = counts.as_counts(scored, trials)
        columns = {"successes": scored.name, "trials": source}
    else:
        (successes, notes), trials = _read_trials(scored), None
        columns = {"response": scored.name}
    yes_no = yes_no or _is_yes_no(scored)
    x = read_levels(level, scored, ~np.isnan(successes), own=own, yes_no=yes_no)
    if yes_no and _ACCURACY.fullmatch(stem(scored.name)):
        # In silence the correct answer is no, and the curve is one of yes.
        failures = (1 if trials is None else trials) - successes
        silent = np.isinf(x)
        if np.nansum(successes[silent]) > np.nansum(failures[silent]):
            successes = np.where(silent, failures, successes)
            notes.append(f'With no signal, {scored.name!r} was read as answering "no".')
    return Answers(
        x=x,
        successes=successes,
        trials=trials,
        columns={"x": level.name} | columns,
        notes=notes,
        yes_no=yes_no,
    )


def _score(text: str) -> float | None:
    scored = score(text)
    return math.nan if scored is None and _is_code(text) else scored


def _is_code(text: str) -> bool:
    found = numeral(text)
    return found is not None and abs(found.with_point or found.with_comma or 0) in CODES


def _is_binary(column: Column) -> bool:
    return None not in map(_score, column.labels)


def _scores(column: Column) -> Floats:
    scored = [_score(label) for label in column.labels]
    if None in scored:
        hint = "; if it is the interval chosen, add a column 'target' with the right one"
        is_said = bool(names.SAID.fullmatch(stem(column.name)))
        raise column.refusal_of(scored.index(None), f"is not one of {ANSWERS}{hint * is_said}")
    return np.array(scored, dtype=np.float64)[column.codes]


def _read_trials(response: Column) -> tuple[Floats, list[str]]:
    """The scores, or else the choices scored against a column of right answers."""
    if _is_binary(response) or (key := _right_answers(response)) is None:
        scores = _scores(response)
        return scores, _unanswered(response.table, scores)
    chosen, right = (
        np.array(list(map(_choice, each.labels)))[each.codes] for each in (response, key)
    )
    scores = np.where((chosen == "") | (right == ""), np.nan, chosen == right)
    return scores, [f"Scored {response.name!r} as correct where it equals {key.name!r}."]


def _choice(text: str) -> str:
    return "" if is_missing(text) or _is_code(text) else spelling(text.removesuffix(".0"))


def _right_answers(response: Column) -> Column | None:
    """The column that says what the response should have been, in the same words."""
    choices = set(map(_choice, response.labels)) - {""}
    keys = [
        each
        for each in named(response.table, names.RIGHT_ANSWER)
        if len(choices) > 1 and set(map(_choice, each.labels)) - {""} == choices
    ]
    return keys[0] if len(keys) == 1 else None


def _unanswered(table: Table, scores: Floats) -> list[str]:
    """PsychoPy scores a time-out as wrong, which is right only where no key means "no"."""
    notes = []
    for at, name in enumerate(table.names):
        if name.endswith(".keys") and table.find(name.removesuffix("keys") + "corr"):
            keys = table[at]
            unanswered = keys.each(is_missing) & (scores == 0)
            answered = ~keys.each(is_missing) & (scores == 0)
            if unanswered.any() and answered.any():
                mark = keys.labels[keys.codes[unanswered.argmax()]]
                notes.append(
                    f"The file scores {unanswered.sum():,} of the rows as wrong though no key was"
                    f" pressed: --where '{name}!={mark}' leaves them out."
                )
    return notes


def _is_yes_no(scored: Column) -> bool:
    """Under a name such as "correct", yes and no may come from any task."""
    name = stem(scored.name)
    return bool(
        _COUNTS_YES.fullmatch(name)
        or (
            names.SAID.fullmatch(name)
            and all(_YES_OR_NO.fullmatch(spelling(text)) for text in scored.filled)
        )
    )


def _find_response(table: Table, present: Mask) -> Column | None:
    """The column with an answer for each trial, or None if the rows hold counts."""
    totals = [each for each in named(table, names.TRIALS) if counts.holds_counts(each, present)]
    columns, successes = named(table, names.RESPONSE), named(table, names.SUCCESSES)
    if not any(map(_is_binary, columns)) and (totals or (successes and counts.failures_of(table))):
        return None
    if totals:
        raise InvalidError(
            f"{table.source}: a row could be one trial or {totals[0].name!r} of them; name the"
            " columns with --response, or with --successes and --trials"
        )
    if not columns and successes:
        return None
    for column in named(table, names.SCORE):
        # A stray word among the scores must not pass the choice to the keys that were pressed.
        if column.mostly(lambda text: _score(text) is not None):
            _scores(column)
    role = "answers with --response, or those of counts with --successes and --trials"
    found = only(table, columns, lambda each: _read_trials(each)[0][present], role)
    if (
        not named(table, names.SCORE)
        and _is_binary(found)
        and (key := _right_answers(found)) is not None
    ):
        raise InvalidError(
            f"{table.source}: {found.name!r} could be the score, or a choice to compare with"
            f" {key.name!r}; add a column 'correct', or name it with --response if it is the score"
        )
    return found
