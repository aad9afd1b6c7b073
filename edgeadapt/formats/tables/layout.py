"""Finding a table's header. We know the columns that we want, so the header is the first row
that holds their names; that settles the separator, and all above it is the preamble."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.cells import from_cell, is_missing, is_number
from edgeadapt.formats.tables import logs
from edgeadapt.formats.text import open_text
from edgeadapt.formats.units import find_unit

MAX_PREAMBLE_LINES = 200
MAX_LINE_CHARS = 100_000
BRACKETED_UNIT = re.compile(r"\s*[(\[\uff08]((?:[^()\[\]]|\([^()]*\))*)[)\]\uff09]$")
# Commas come late, because the others leave them free to be decimal marks.
_SEPARATORS = "\t;|, "


@dataclass(frozen=True, slots=True)
class Layout:
    separator: str
    preamble: list[str]
    titles: list[str]
    units: list[str]
    """With `titles`, one for each of the table's columns; empty where the table gives none."""
    lines_before_data: int
    columns: list[int]
    """Those that were asked for."""

    @property
    def width(self) -> int:
        return len(self.titles)


@contextmanager
def open_table(
    path: Path, numbers: Sequence[str], texts: Sequence[str] = ()
) -> Iterator[tuple[Layout, Iterator[str]]]:
    """The layout, and the lines from the first row of data on."""
    with open_text(path) as file:
        head, rest = _as_table(path, _head(path, file), file, numbers)
        layout = _match(path, head, numbers, texts)
        if layout is None:
            raise _no_such_columns(path, head, [[*numbers, *texts]])
        yield layout, chain(head[layout.lines_before_data :], rest)


def find_columns(path: Path, choices: Sequence[Sequence[str]]) -> list[str]:
    """The first of several lists of names that the table's header holds."""
    with open_text(path) as file:
        saved_head = _head(path, file)
    for names in choices:
        head, _ = _as_table(path, saved_head, iter(()), names)
        if _match(path, head, names, ()):
            return list(names)
    raise _no_such_columns(path, head, choices)


def split_rows(lines: Iterable[str], separator: str) -> Any:
    """A `csv.reader`, whose type has no public name."""
    if separator == " ":
        lines = (line.strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def unbracketed(cell: str) -> str:
    """A unit as a table writes it, less the brackets round it and within it."""
    return re.sub(r"[()\[\]]", "", cell).strip()


def _head(path: Path, file: Any) -> list[str]:
    lines = iter(lambda: file.readline(MAX_LINE_CHARS), "")
    head = [line.lstrip("\ufeff") for line in islice(lines, MAX_PREAMBLE_LINES)]
    if any(len(line) >= MAX_LINE_CHARS - 1 for line in head):
        raise EdgeAdaptError(
            f"{path} has a line of over {MAX_LINE_CHARS:,} characters. Give one sample to a line."
        )
    return head


def _as_table(
    path: Path, head: list[str], rest: Iterator[str], wanted: Sequence[str]
) -> tuple[list[str], Iterator[str]]:
    if not logs.is_log(head, wanted):
        return head, rest
    names = [] if all(name.isdecimal() for name in wanted) else wanted
    lines = logs.as_table(path, head, rest, names)
    return list(islice(lines, MAX_PREAMBLE_LINES)), lines


def _splits(head: Sequence[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each way of splitting each line."""
    for index, line in enumerate(head):
        for separator in [each for each in _SEPARATORS if each in line.strip()] or [";"]:
            yield index, separator, _cells(line, separator)


def _cells(line: str, separator: str) -> list[str]:
    cells: list[str] = next(split_rows([line], separator), [])
    # As in NumPy's and Octave's header, `# a b`.
    return cells[1:] if separator == " " and cells[:1] in (["#"], ["%"]) else cells


def _match(
    path: Path, head: Sequence[str], numbers: Sequence[str], texts: Sequence[str]
) -> Layout | None:
    wanted = [*numbers, *texts]
    by_number = all(name.isdecimal() for name in wanted)
    for index, separator, cells in _splits(head):
        # A sentence that mentions the columns is not their header.
        if separator == " " and (len(head) <= index + 1 or _is_prose(cells, head[index + 1 :])):
            continue
        found = [_columns_named(name, cells) for name in wanted]
        if not all(found):
            continue
        columns = [each[0] for each in found]
        if by_number:
            is_numbers = all(is_number(cells[column]) for column in columns[: len(numbers)])
            if is_numbers and not _is_a_setting(cells[0], head):
                return _below_titles(head, index, separator, columns)
            continue
        for name, each in zip(wanted, found, strict=True):
            if len(each) > 1:
                raise EdgeAdaptError(
                    f"{path}, line {index + 1}: {len(each)} columns are named {name}. Rename one."
                )
        below = _cells(head[index + 1], separator) if index + 1 < len(head) else []
        units = below if _is_units_row(below) else []
        padded = [*units, *[""] * len(cells)][: len(cells)]
        return Layout(
            separator, list(head[:index]), cells, padded, index + 1 + bool(units), columns
        )
    return None


def _below_titles(head: Sequence[str], first: int, separator: str, columns: list[int]) -> Layout:
    """The layout of a table whose first row of data is known, and whose header is not."""
    width = len(_cells(head[first], separator))
    above = [_cells(line, separator) for line in head[:first]]
    titles = units = [""] * width
    if above and len(above[-1]) == width:
        spelled = [unbracketed(cell) for cell in above[-1] if cell.strip()]
        if 2 * sum(find_unit(each) is not None for each in spelled) >= len(spelled):
            units = above.pop()
    if above and len(above[-1]) == width and not any(map(is_number, above[-1])):
        titles = above.pop()
    return Layout(separator, list(head[: len(above)]), titles, units, first, columns)


def _is_units_row(cells: list[str]) -> bool:
    """Dashes right under the header say that there is no unit; further down, no sample."""
    if {cell.strip() for cell in cells} - {""} == {"-"}:
        return True
    return not any(map(is_number, cells)) and not all(map(is_missing, cells))


def _is_a_setting(name: str, head: Sequence[str]) -> bool:
    """As in `Height,180`: a word that starts no other line, above rows that start with digits."""
    is_word = name.strip()[:1].isalpha() and not is_missing(name)
    return (
        is_word
        and head[-1].lstrip()[:1].isdigit()
        and sum(each.startswith(name) for each in head) == 1
    )


def _is_prose(cells: Sequence[str], following: Sequence[str]) -> bool:
    below: list[str] = next((row for row in split_rows(following, " ") if row), [])
    return len(below) != len(cells) or not any(map(is_number, below))


def _columns_named(name: str, cells: Sequence[str]) -> list[int]:
    if name.isdecimal():
        return [int(name) - 1] if 1 <= int(name) <= len(cells) else []
    wanted, titles = _plain(name), [_plain(cell) for cell in cells]
    if wanted not in titles:
        titles = [BRACKETED_UNIT.sub("", title).rstrip("_") for title in titles]
    return [index for index, title in enumerate(titles) if title == wanted]


def _plain(name: str) -> str:
    return re.sub(
        r"[\s_-]+", "_", normalize("NFKC", from_cell(name)).lstrip("#%/").strip().casefold()
    )


def _no_such_columns(
    path: Path, head: Sequence[str], choices: Sequence[Sequence[str]]
) -> EdgeAdaptError:
    if not any(line.strip() for line in head):
        return EdgeAdaptError(f"{path} is empty. Give a table with a header and a row a sample.")
    seen = ", ".join(cell.strip()[:40] for cell in _likely_header(head)[:30] if cell.strip())
    if all(name.isdecimal() for names in choices for name in names):
        return EdgeAdaptError(
            f"{path} has no row with numbers in the columns {', '.join(choices[0])} "
            f"(it has: {seen}). Count the columns from 1, or name them."
        )
    wanted = " or ".join(", ".join(names) for names in choices)
    return EdgeAdaptError(
        f"{path} has no header with the columns {wanted} (it has: {seen}). "
        "Name the columns as the file does, or by number from 1."
    )


def _likely_header(head: Sequence[str]) -> list[str]:
    """The titles above the first of the rows that hold the most numbers, or else that row."""
    first, separator, cells = max(_splits(head), key=lambda split: sum(map(is_number, split[2])))
    titles = _below_titles(head, first, separator, []).titles
    return titles if any(titles) else cells
