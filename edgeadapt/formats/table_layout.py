"""Finding a table's header. We know the columns that we want, so the header is the first row
that holds their names; that settles the separator and any title above it."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.cells import from_cell, is_number
from edgeadapt.formats.text import open_text

MAX_PREAMBLE_LINES = 200
MAX_LINE_CHARS = 100_000
# Commas come late, because the others leave them free to be decimal marks.
_SEPARATORS = "\t;|, "
_BRACKETED_UNIT = re.compile(r"\s*[(\[][^()\[\]]*[)\]]$")
_STATED = re.compile(r'\W*#\s*(rate_hz|units)\s*:\s*([^\s,;"|]+)', re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Layout:
    separator: str
    lines_before_data: int
    columns: list[int]
    header: list[str]
    """Empty for a table whose columns were asked for by number."""
    width: int


def find_layout(path: Path, numbers: Sequence[str], texts: Sequence[str] = ()) -> Layout:
    head = _head(path)
    layout = _match(path, head, numbers, texts)
    if layout is None:
        raise _no_such_columns(path, head, [[*numbers, *texts]])
    return layout


def find_columns(path: Path, choices: Sequence[Sequence[str]]) -> list[str]:
    """The first of several lists of names that the table's header holds."""
    head = _head(path)
    for names in choices:
        if _match(path, head, names, ()):
            return list(names)
    raise _no_such_columns(path, head, choices)


def column_titles(path: Path, numbers: Sequence[str]) -> list[str]:
    """The line above the first row, even where the columns are asked for by number."""
    layout = find_layout(path, numbers)
    above = _head(path)[: layout.lines_before_data][-1:]
    titles: list[str] = next(split_rows(above, layout.separator), [])
    return [title.strip() for title in titles] if len(titles) == layout.width else []


def stated_signal(path: Path) -> dict[str, Any]:
    """`rate_hz` and `units`, where the lines above the header state them, as an export's do."""
    stated = {found[1].lower(): found[2] for line in _head(path) if (found := _STATED.match(line))}
    if "rate_hz" not in stated:
        return stated
    if not is_number(stated["rate_hz"]) or float(stated["rate_hz"]) <= 0:
        raise EdgeAdaptError(f"{path}: `# rate_hz:` must be followed by a positive number.")
    return stated | {"rate_hz": float(stated["rate_hz"])}


def split_rows(lines: Iterable[str], separator: str) -> Any:
    """A `csv.reader`, whose type has no public name."""
    if separator == " ":
        lines = (line.strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _head(path: Path) -> list[str]:
    with open_text(path) as file:
        lines = iter(lambda: file.readline(MAX_LINE_CHARS), "")
        head = [line.lstrip("\ufeff") for line in islice(lines, MAX_PREAMBLE_LINES)]
    if any(len(line) >= MAX_LINE_CHARS - 1 for line in head):
        raise EdgeAdaptError(
            f"{path} has a line of over {MAX_LINE_CHARS:,} characters. Give one sample to a line."
        )
    return head


def _readings(head: Sequence[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each way of splitting each line."""
    for index, line in enumerate(head):
        for separator in [each for each in _SEPARATORS if each in line.strip()] or [";"]:
            yield index, separator, next(split_rows([line], separator), [])


def _match(
    path: Path, head: Sequence[str], numbers: Sequence[str], texts: Sequence[str]
) -> Layout | None:
    wanted = [*numbers, *texts]
    by_number = all(name.isdecimal() for name in wanted)
    for index, separator, cells in _readings(head):
        # A sentence that mentions the columns is not their header.
        if separator == " " and (len(head) <= index + 1 or _is_prose(cells, head[index + 1 :])):
            continue
        found = [_columns_named(name, cells) for name in wanted]
        if not all(found):
            continue
        columns = [each[0] for each in found]
        if by_number:
            if all(is_number(cells[column]) for column in columns[: len(numbers)]):
                return Layout(separator, index, columns, [], len(cells))
            continue
        for name, each in zip(wanted, found, strict=True):
            if len(each) > 1:
                raise EdgeAdaptError(
                    f"{path}, line {index + 1}: {len(each)} columns are named {name}. Rename one."
                )
        return Layout(separator, index + 1, columns, cells, len(cells))
    return None


def _is_prose(cells: Sequence[str], following: Sequence[str]) -> bool:
    below: list[str] = next((row for row in split_rows(following, " ") if row), [])
    return len(below) != len(cells) or not any(map(is_number, below))


def _columns_named(name: str, cells: Sequence[str]) -> list[int]:
    if name.isdecimal():
        return [int(name) - 1] if 1 <= int(name) <= len(cells) else []
    wanted, titles = _plain(name), [_plain(cell) for cell in cells]
    if wanted not in titles:
        titles = [_BRACKETED_UNIT.sub("", title).rstrip("_") for title in titles]
    return [index for index, title in enumerate(titles) if title == wanted]


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", from_cell(name).lstrip("#").strip().casefold())


def _no_such_columns(
    path: Path, head: Sequence[str], choices: Sequence[Sequence[str]]
) -> EdgeAdaptError:
    rows = [cells for _, separator, cells in _readings(head) if separator != " " and any(cells)]
    if not any(line.strip() for line in head):
        return EdgeAdaptError(f"{path} is empty. Give a table with a header and a row a sample.")
    widest = max(rows, key=lambda cells: sum(map(bool, cells)) > 1, default=[])
    seen = ", ".join(cell.strip()[:30] for cell in widest[:20])
    if all(name.isdecimal() for names in choices for name in names):
        return EdgeAdaptError(
            f"{path} has no row with numbers in the columns {', '.join(choices[0])} "
            f"(it starts with: {seen}). Count the columns from 1, or name them."
        )
    wanted = " or ".join(", ".join(names) for names in choices)
    return EdgeAdaptError(
        f"{path} has no header with the columns {wanted} (it starts with: {seen}). "
        "Name the columns as the file does, or by number from 1."
    )
