"""Finds the levels and the answers in a table, however its program or its author named them."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from threshlab_console.tables.numerals import numeral
from threshlab_console.tables.table import Column, Table, listing, spelling
from threshlab_protocol.answers import ANSWERS, is_missing, score
from threshlab_protocol.errors import InvalidError

Floats = NDArray[np.float64]

# Each is matched against a name in lower case, with its words run together.
_LEVEL = re.compile(
    r"(stim|stimulus|signal|target|tone)?(level|intensity|value)s?(db|dbspl)?"
    r"|x|stim|stimulus|contrast|coherence|snr|pegel"
)
_RESPONSE = re.compile(
    r"(is|was)?correct|corr|rispac|acc|accuracy|score|outcome|hit"
    r"|responses?|resp|answer|heard|detected|seen|yes|richtig|antwort"
)
_SUCCESSES = re.compile(
    r"(n|no|num|number|numberof|%|percent|percentage|pct|p|prop|proportion|fraction)?"
    r"(correct|yes|hits|successes|richtig)(trials|responses|answers|count|%|percent|pct)?"
    r"|k|pc|accuracy|score|numpos|%|percent|proportion"
)
_FAILURES = re.compile(r"(n|num|number)?(incorrect|wrong|errors|misses|failures)|nno|numno|falsch")
_TRIALS = re.compile(
    r"(n|noof|num|number|numberof|total)?(trials|presentations)|n?total|n|count|outof|outofnum"
    r"|durchgänge"
)
_NEVER_LEVEL = re.compile(
    r".*(trial|block|subject|participant|session|time|date|index|threshold|column).*"
    r"|rt.{0,2}|id|n|no|nr|row|run|age|latency|condition|group|interval|key|target|"
)
_PERCENT = re.compile(r"%|percent|pct|prozent|^pc$")
_PROPORTION = re.compile(r"prop|fraction|^p(correct|yes)")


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
    notes: tuple[str, ...] = ()


def read_answers(table: Table, choice: Choice) -> Answers:
    if choice.response and (choice.successes or choice.trials):
        raise InvalidError("give either --response, or --successes and --trials")
    level = table.column(choice.x) if choice.x else _find_level(table, choice)
    x = level.numbers()
    if (huge := (np.abs(x) > 1e100) & (x != -np.inf)).any():
        raise level.refusal(int(huge.argmax()), "is not a level")
    present = ~np.isnan(x)
    counted = choice.successes or choice.trials
    if choice.response:
        response = table.column(choice.response)
    elif counted or (found := _find_response(table, present)) is None:
        return _read_counts(table, choice, level, x)
    else:
        response = found
    columns = {"x": level.name, "response": response.name}
    return Answers(x=x, successes=scores(response), trials=None, columns=columns)


def scores(column: Column) -> Floats:
    scored = [score(label) for label in column.labels]
    if None in scored:
        raise column.refusal_of(scored.index(None), f"is not one of {ANSWERS}")
    return np.array(scored, dtype=np.float64)[column.codes]


def _stem(name: str) -> str:
    """Without a unit in brackets, or the name of PsychoPy's loop or component before a dot."""
    name = re.sub(r"^\w{2,}\.(?=\w)|[(\[].*[)\]]", "", name)
    return spelling(name).replace(" ", "")


def _named(table: Table, pattern: re.Pattern[str]) -> list[Column]:
    return [table[at] for at, name in enumerate(table.names) if pattern.fullmatch(_stem(name))]


def _only(
    table: Table, columns: Sequence[Column], read: Callable[[Column], Floats], role: str
) -> Column:
    """The first of `columns`, if the choice between them makes no difference."""
    readable, errors = [], []
    for column in columns:
        try:
            values = read(column)
        except InvalidError as error:
            errors.append(error)
        else:
            if not np.isnan(values).all():
                readable.append((column, values))
    if errors and not readable:
        raise errors[0]
    if columns and not readable:
        raise InvalidError(f"{table.source}: the column {columns[0].name!r} is empty")
    if not readable:
        columns_are = "its columns are" if table.has_header else "it has no header, so use"
        raise InvalidError(
            f"{table.source}: name the column of {role}; {columns_are} {listing(table.names)}"
        )
    first = readable[0][1]
    if not all(np.array_equal(first, values, equal_nan=True) for _, values in readable):
        names = listing([column.name for column, _ in readable])
        raise InvalidError(f"{table.source}: name the column of {role}; it could be any of {names}")
    return readable[0][0]


def _find_level(table: Table, choice: Choice) -> Column:
    columns = _named(table, _LEVEL)
    if not columns:
        # One column of numbers may be left, once all that is something else is set aside.
        taken = {
            spelling(name) for name in (choice.response, choice.successes, choice.trials) if name
        }
        others = _RESPONSE, _SUCCESSES, _FAILURES, _TRIALS, _NEVER_LEVEL
        columns = [
            table[at]
            for at, name in enumerate(table.names)
            if spelling(name) not in taken
            and not any(each.fullmatch(_stem(name)) for each in others)
        ]
    # A stray word must not pass the choice to another column, so a column counts by its majority.
    columns = [each for each in columns if _mostly(each, lambda text: bool(numeral(text)))]
    for column in columns:
        column.numbers()
    return _only(table, columns, Column.numbers, "levels with --x")


def _mostly(column: Column, fits: Callable[[str], bool]) -> bool:
    texts = [column.labels[code] for code in column.codes[:1000].tolist()]
    verdicts = [fits(text) for text in texts if not is_missing(text)]
    return 2 * sum(verdicts) >= len(verdicts)


def _find_response(table: Table, present: NDArray[np.bool_]) -> Column | None:
    """The column with an answer for each trial, or None if the rows hold counts."""
    counts = [column for column in _named(table, _TRIALS) if _holds_counts(column, present)]
    columns = _named(table, _RESPONSE)
    binary = [each for each in columns if None not in map(score, each.labels)]
    if not binary and (counts or (_named(table, _SUCCESSES) and _named(table, _FAILURES))):
        return None
    if counts:
        raise InvalidError(
            f"{table.source}: a row could be one trial or {counts[0].name!r} of them; name the"
            " columns with --response, or with --successes and --trials"
        )
    if not columns and _named(table, _SUCCESSES):
        return None
    role = "answers with --response, or those of counts with --successes and --trials"
    return _only(table, columns, lambda column: scores(column)[present], role)


def _holds_counts(column: Column, present: NDArray[np.bool_]) -> bool:
    """A column called "trials" or "n" may also just number the rows."""
    with suppress(InvalidError):
        numbers = column.numbers()[present]
        return bool((numbers > 1).any() and 2 * (np.diff(numbers) == 1).sum() <= len(numbers) - 1)
    return True


def _read_counts(table: Table, choice: Choice, level: Column, x: Floats) -> Answers:
    scored = table.column(choice.successes) if choice.successes else _find_successes(table)
    values = scored.numbers()
    trials, source = _read_trials(table, choice, values)
    successes, notes = _as_counts(scored, values, trials)
    columns = {"x": level.name, "successes": scored.name, "trials": source}
    return Answers(x=x, successes=successes, trials=trials, columns=columns, notes=notes)


def _find_successes(table: Table) -> Column:
    """Counts are taken before a percentage that was worked out from them."""
    columns = _named(table, _SUCCESSES) or _named(table, _RESPONSE)
    counts = [each for each in columns if not _share_named(each)]
    return _only(table, counts or columns, Column.numbers, "correct answers with --successes")


def _share_named(column: Column) -> bool:
    name = spelling(column.name).replace(" ", "")
    return bool(_PERCENT.search(name) or _PROPORTION.search(name))


def _read_trials(table: Table, choice: Choice, successes: Floats) -> tuple[Floats, str]:
    if choice.trials and choice.trials.isdecimal() and not table.find(choice.trials):
        return np.full(len(table), float(choice.trials)), choice.trials
    failures = not choice.trials and not _named(table, _TRIALS) and _named(table, _FAILURES)
    column = (
        table.column(choice.trials)
        if choice.trials
        else _only(
            table,
            failures or _named(table, _TRIALS),
            Column.numbers,
            "trial counts, or give their number, with --trials",
        )
    )
    trials = column.numbers()
    if (wrong := (trials < 0) | (trials > 1e12) | (trials > np.floor(trials))).any():
        raise column.refusal(int(wrong.argmax()), "is not a number of trials")
    return (trials + successes, f"those plus {column.name}") if failures else (trials, column.name)


def _as_counts(column: Column, values: Floats, trials: Floats) -> tuple[Floats, tuple[str, ...]]:
    """Scores may be counts, percentages or proportions. The name or the fractions tell which."""
    known = values[~np.isnan(values)]
    if (wrong := (values < 0) | np.isinf(values)).any():
        raise column.refusal(int(wrong.argmax()), "is not a score")
    if not (_share_named(column) or column.unit == "%" or (known % 1).any()):
        if (wrong := values > trials).any():
            raise column.refusal(
                int(wrong.argmax()),
                "is more than the row's trials; if it is a percentage, put % in the column's name",
            )
        return values, ()
    # A spreadsheet shows 75% and stores 0.75, so the values overrule the name.
    whole = 100 if column.unit == "%" or known.max(initial=0) > 1 else 1
    counts = np.rint(values / whole * trials)
    decimals = next(
        (each for each in range(7) if np.allclose(known, known.round(each), 0, 1e-9)), 6
    )
    with np.errstate(invalid="ignore"):
        error = np.abs(counts / trials * whole - values)
    kind = "percentage" if whole == 100 else "proportion"
    if (wrong := (values > whole) | (error > 1.001 * 10.0**-decimals)).any():
        row = int(wrong.argmax())
        raise column.refusal(row, f"is neither a count nor a {kind} of {trials[row]:g} trials")
    shown = [f"{count:.0f}" for count in counts[~np.isnan(counts)][:13]]
    listed = ", ".join(shown[:12]) + ", ..." * (len(shown) > 12)
    return counts, (f"Read {column.name!r} as {kind}s of the trials: the counts are {listed}.",)
