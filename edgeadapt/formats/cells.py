"""What a cell holds: a number as any locale writes it, or text that must stay text."""

import math
import re
from collections.abc import Iterable

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
_SPELLING = str.maketrans({"\u2212": "-", "\uff0e": "."} | dict.fromkeys(" '\u2019\u00a0\u202f"))
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:([.,])\d{3})(?:\1\d{3})*(?:(?!\1)[.,]\d*)?")


class AmbiguousNumber(ValueError):
    """Such as 1,026: about one, or about a thousand."""


def decimal_mark_of(cells: Iterable[str]) -> str | None:
    """The mark shown by the first number that can be read only one way."""
    for cell in cells:
        text = cell.strip().translate(_SPELLING)
        mark = max(".,", key=text.rfind)
        if text.count(mark) == 1 and not _AMBIGUOUS.fullmatch(text) and is_number(text):
            return mark
    return None


def parse_number(cell: str, decimal_mark: str | None) -> float:
    """NaN for an empty cell. Raises ValueError for anything that is not a finite number.

    `decimal_mark` matters only to a number that reads two ways, such as 1,026.
    """
    if is_missing(cell):
        return math.nan
    text = cell.strip().translate(_SPELLING)
    if _AMBIGUOUS.fullmatch(text):
        if decimal_mark is None:
            raise AmbiguousNumber(cell)
        if decimal_mark not in text:
            text = text[:-4] + text[-3:]
    elif grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    value = float(text.replace(",", "."))
    if not math.isfinite(value):
        raise ValueError(cell)
    return value


def is_missing(cell: str) -> bool:
    return cell.strip().casefold() in _MISSING


def is_number(cell: str) -> bool:
    try:
        return not math.isnan(parse_number(cell, "."))
    except ValueError:
        return False


def as_cell(text: str) -> str:
    """Users' text, marked where a spreadsheet would take it for a formula."""
    return f"'{text}" if text.lstrip("' ").startswith(_FORMULA_STARTS) else text


def from_cell(cell: str) -> str:
    """Undo `as_cell`, so that our own files read back as they were."""
    return cell[1:] if cell.startswith("'") and as_cell(cell[1:]) == cell else cell


def typed_number(text: str) -> float:
    """A number in an option or a config: 62,5 is read, but 1,000 raises `AmbiguousNumber`."""
    if not is_number(text):
        raise ValueError(f"{text[:40]!r} is not a number")
    return parse_number(text, None if "," in text else ".")
