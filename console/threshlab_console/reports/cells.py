"""Cells of a table, written so that a spreadsheet takes text for text and numbers for numbers."""

import csv
import io
from collections.abc import Iterable

# The apostrophe is among them so that two different texts never come out the same.
_STARTS_FORMULA = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


def inert(text: str) -> str:
    """With the apostrophe that keeps a spreadsheet from running it as a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(_STARTS_FORMULA) else text


def numerals(values: Iterable[float | None]) -> list[str]:
    """To ten digits, which is more than any measurement has, and short of rounding noise."""
    return ["" if value is None else f"{value:z.10g}" for value in values]


def joined(cells: Iterable[object]) -> str:
    """A CSV line with no ending. None is an empty cell, and True is 1."""
    line = io.StringIO()
    csv.writer(line).writerow(map(_text, cells))
    return line.getvalue().removesuffix("\r\n")


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return inert(cell)
    if isinstance(cell, int):
        return str(int(cell))
    assert cell is None or isinstance(cell, float)
    return numerals([cell])[0]
