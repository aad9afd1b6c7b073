"""Reading the rows of a table, as loggers and spreadsheets save them."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, repeat
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.cells import (
    AmbiguousNumber,
    decimal_mark_of,
    from_cell,
    is_missing,
    is_number,
    parse_number,
)
from edgeadapt.formats.tables.layout import Layout, find_columns, open_table, split_rows

__all__ = ["Block", "RowReader", "Table", "find_columns", "iter_table", "read_table"]

BLOCK_ROWS = 4096
_SUMMARY_TITLES = ("total", "sum", "mean", "average")

_NumberedRow = tuple[int, list[str]]
"""A line number, and the cells."""


@dataclass(frozen=True, slots=True)
class Table:
    values: NDArray[np.float64]
    """Shape (rows, number columns); NaN for an empty cell."""
    texts: dict[str, list[str]]


def read_table(path: Path, numbers: Sequence[str], texts: Sequence[str] = ()) -> Table:
    """Columns go by name, in any letter case, or by number from 1."""
    blocks = list(iter_table(path, numbers, texts))
    return Table(
        np.concatenate([block.values for block in blocks]),
        {name: [text for block in blocks for text in block.texts[name]] for name in texts},
    )


def iter_table(path: Path, numbers: Sequence[str], texts: Sequence[str] = ()) -> Iterator[Table]:
    """The same as `read_table`, a few thousand rows at a time."""
    with open_table(path, numbers, texts) as (layout, lines):
        for block in RowReader(path, numbers, layout, lines):
            columns = zip(texts, layout.columns[len(numbers) :], strict=True)
            cells = {name: [from_cell(each) for each in block.cells(at)] for name, at in columns}
            yield Table(block.values, cells)


@dataclass(frozen=True, slots=True)
class Block:
    values: NDArray[np.float64]
    rows: Sequence[str] | Sequence[list[str]]
    """Lines are split only when a cell of theirs is asked for."""
    separator: str

    def cells(self, column: int, rows: slice = slice(None)) -> list[str]:
        return [
            (row.split(self.separator, column + 1) if isinstance(row, str) else row)[column].strip()
            for row in self.rows[rows]
        ]

    def split_rows(self) -> Iterator[list[str]]:
        return (
            row.rstrip("\n").split(self.separator) if isinstance(row, str) else row
            for row in self.rows
        )


class RowReader:
    """Blocks of samples. Blank rows, comments, repeated headers and totals are left out."""

    def __init__(
        self, path: Path, numbers: Sequence[str], layout: Layout, lines: Iterator[str]
    ) -> None:
        self._path, self._names, self._layout, self._lines = path, numbers, layout, lines
        self._columns = layout.columns[: len(numbers)]
        self._lines_read = layout.lines_before_data
        self._has_started = False
        # Semicolons come from locales where 1.026 may be a thousand and twenty-six.
        self._usual_mark = None if layout.separator == ";" else "."
        self._shown_mark: str | None = None

    def __iter__(self) -> Iterator[Block]:
        separator = self._layout.separator
        while lines := list(islice(self._lines, BLOCK_ROWS)):
            is_regular = (
                separator != " "
                and set(map(str.count, lines, repeat(separator))) == {self._layout.width - 1}
                and '"' not in (text := "".join(lines))
                and "#" not in text
                and (0 in self._columns or max(lines) < ":")  # A row of totals starts with a word.
            )
            values = self._maybe_plain(lines, separator, self._columns) if is_regular else None
            if values is not None:
                self._lines_read += len(lines)
                self._has_started = True
                yield Block(values, lines, separator)
            elif rows := list(self._split(lines)):
                yield Block(self._parse(rows), [cells for _, cells in rows], separator)
        if not self._has_started:
            raise EdgeAdaptError(f"{self._path} has a header but no rows. Give a recording.")

    def _maybe_plain(
        self, lines: list[str], separator: str, columns: Sequence[int]
    ) -> NDArray[np.float64] | None:
        """NumPy reads bare numbers as `parse_number` would, and many times faster."""
        text, mark = "".join(lines), self._shown_mark or self._usual_mark
        if ("." in text and mark != ".") or (len(columns) == 1 and not all(map(str.strip, lines))):
            return None
        if mark == "," and separator != ",":
            lines = [line.replace(",", ".") for line in lines]
        with suppress(ValueError):
            values = np.loadtxt(lines, comments=None, delimiter=separator, usecols=columns, ndmin=2)
            return None if np.isinf(values).any() else values
        return None

    def _parse(self, rows: Sequence[_NumberedRow]) -> NDArray[np.float64]:
        wanted = [[cells[column] for column in self._columns] for _, cells in rows]
        lines = ["\x1f".join(cells).replace("\n", " ") for cells in wanted]
        if (values := self._maybe_plain(lines, "\x1f", range(len(self._columns)))) is not None:
            return values
        self._shown_mark = (
            self._shown_mark
            or decimal_mark_of(chain.from_iterable(wanted))
            or decimal_mark_of(cell for _, cells in rows[:100] for cell in cells)
        )
        return np.array(
            [
                [
                    self._number(line, name, cell)
                    for name, cell in zip(self._names, cells, strict=True)
                ]
                for (line, _), cells in zip(rows, wanted, strict=True)
            ]
        )

    def _number(self, line: int, name: str, cell: str) -> float:
        try:
            return parse_number(
                cell, self._shown_mark or (self._usual_mark if "." in cell else None)
            )
        except AmbiguousNumber:
            problem = (
                "could have a decimal mark or a thousands separator. "
                "Save the file with decimal points and no thousands separators"
            )
        except ValueError:
            problem = "is not a number. Correct it, or leave the cell empty"
        raise EdgeAdaptError(f"{self._path}, line {line}, column {name}: {cell[:40]!r} {problem}.")

    def _split(self, lines: Sequence[str]) -> Iterator[_NumberedRow]:
        lines_before = self._lines_read
        # A quoted cell may run on past the last of these lines.
        reader = split_rows(chain(lines, self._lines), self._layout.separator)
        while reader.line_num < len(lines):
            try:
                cells = next(reader)
            except csv.Error as error:
                raise EdgeAdaptError(
                    f"{self._path}, line {lines_before + reader.line_num}: {error}. "
                    "Look for a quotation mark that is never closed."
                ) from None
            line = self._lines_read = lines_before + reader.line_num
            if not (len(cells) == self._layout.width and cells[0][:1].isdigit()):
                if self._is_filler(cells):
                    continue
                cells = self._full_width(line, cells)
            self._has_started = True
            yield line, cells

    def _is_filler(self, cells: list[str]) -> bool:
        layout = self._layout
        if cells in (layout.titles, layout.units) and not all(map(is_missing, cells)):
            return True
        if not "".join(cells).strip(" \t\x00\x1a`") or cells[0][:2] in ("#", "# ", "##"):
            return True
        if 0 not in layout.columns and cells[0].strip(" :").casefold() in _SUMMARY_TITLES:
            return True
        is_words = not any(map(is_number, cells)) and not all(map(is_missing, cells))
        return is_words and not self._has_started

    def _full_width(self, line: int, cells: list[str]) -> list[str]:
        width = self._layout.width
        too_short = len(cells) <= max(self._columns, default=-1)
        if too_short or "".join(cells[width:]).strip():
            raise EdgeAdaptError(
                f"{self._path}, line {line} has {len(cells)} cells where the table has {width}. "
                + ("Complete or remove it." if too_short else "Look for a stray or decimal comma.")
            )
        return cells + [""] * (width - len(cells))
