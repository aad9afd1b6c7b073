"""Reading recordings from tables, as loggers and spreadsheets save them."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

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
from edgeadapt.formats.table_layout import (
    Layout,
    find_columns,
    find_layout,
    split_rows,
    stated_signal,
)
from edgeadapt.formats.text import open_text

__all__ = ["Table", "find_columns", "iter_table", "read_table", "stated_signal"]

BLOCK_ROWS = 4096
_SUMMARY_TITLES = ("total", "sum", "mean", "average")
_NUMBER_STARTS = set("0123456789-")

NumberedRow = tuple[int, list[str]]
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
    layout = find_layout(path, numbers, texts)
    parser = _NumberColumns(path, numbers, layout)
    text_columns = dict(zip(texts, layout.columns[len(numbers) :], strict=True))
    with open_text(path) as file:
        rows = _RowReader(path, file, layout, len(numbers))
        while lines := rows.next_lines():
            if not texts and (values := parser.maybe_parse_plain(lines)) is not None:
                rows.has_started = True
                yield Table(values, {})
            elif block := list(rows.split(lines)):
                cells_by_name = {
                    name: [from_cell(cells[column].strip()) for _, cells in block]
                    for name, column in text_columns.items()
                }
                yield Table(parser.parse(block), cells_by_name)
    if not rows.has_started:
        raise EdgeAdaptError(f"{path} has a header but no rows. Give a recording.")


class _RowReader:
    def __init__(self, path: Path, file: TextIO, layout: Layout, number_count: int) -> None:
        self.has_started = False
        self._path = path
        self._layout = layout
        self._number_count = number_count
        lines = islice(file, layout.lines_before_data, None)
        self._lines = chain([next(lines, "").lstrip("\ufeff")], lines)
        self._lines_read = layout.lines_before_data

    def next_lines(self) -> list[str]:
        lines = list(islice(self._lines, BLOCK_ROWS))
        self._lines_read += len(lines)
        return lines

    def split(self, lines: Sequence[str]) -> Iterator[NumberedRow]:
        """The samples in the latest lines; blank rows, comments and headers are left out."""
        layout, lines_before = self._layout, self._lines_read - len(lines)
        # A quoted cell may run on past the last of these lines.
        reader = split_rows(chain(lines, self._lines), layout.separator)
        while reader.line_num < len(lines):
            try:
                cells = next(reader)
            except csv.Error as error:
                raise EdgeAdaptError(
                    f"{self._path}, line {lines_before + reader.line_num}: {error}. "
                    "Look for a quotation mark that is never closed."
                ) from None
            line = self._lines_read = lines_before + reader.line_num
            if not (len(cells) == layout.width and cells[0][:1].isdigit()):
                is_first = line == layout.lines_before_data + 1
                is_units = not self.has_started and _is_units_row(cells, is_first)
                if is_units or _is_filler(cells, layout):
                    continue
                cells = _full_width(self._path, line, cells, layout, self._number_count)
            self.has_started = True
            yield line, cells


def _is_filler(cells: list[str], layout: Layout) -> bool:
    if cells == layout.header or not "".join(cells).strip(" \t\x00\x1a`"):
        return True
    is_summary = 0 not in layout.columns and cells[0].strip(" :").casefold() in _SUMMARY_TITLES
    return is_summary or cells[0][:2] in ("#", "# ", "##")


def _is_units_row(cells: list[str], is_first: bool) -> bool:
    """Dashes right under the header say that there is no unit; further down, no sample."""
    if is_first and {cell.strip() for cell in cells} - {""} == {"-"}:
        return True
    return not any(map(is_number, cells)) and not all(map(is_missing, cells))


def _full_width(
    path: Path, line: int, cells: list[str], layout: Layout, number_count: int
) -> list[str]:
    too_short = len(cells) <= max(layout.columns[:number_count], default=-1)
    if too_short or "".join(cells[layout.width :]).strip():
        raise EdgeAdaptError(
            f"{path}, line {line} has {len(cells)} cells where the table has {layout.width}. "
            + ("Complete or remove it." if too_short else "Look for a stray or decimal comma.")
        )
    return cells + [""] * (layout.width - len(cells))


class _NumberColumns:
    """Remembers, from block to block, which decimal mark the file has shown."""

    def __init__(self, path: Path, names: Sequence[str], layout: Layout) -> None:
        self._path = path
        self._names = names
        self._layout = layout
        self._columns = layout.columns[: len(names)]
        # Semicolons come from locales where 1.026 may be a thousand and twenty-six.
        self._points_are_decimal = layout.separator != ";"
        self._decimal_mark: str | None = None

    def maybe_parse_plain(self, lines: Sequence[str]) -> NDArray[np.float64] | None:
        """Twice as fast as `parse`, if each line is a whole row of bare numbers."""
        separator, text = self._layout.separator, "".join(lines)
        has_commas = separator != "," and "," in text
        if (
            separator == " "
            or '"' in text
            or ("." in text and not self._reads_points)
            or (has_commas and self._decimal_mark != ",")
            or not {line[:1] for line in lines} <= _NUMBER_STARTS
            or {line.count(separator) for line in lines} != {self._layout.width - 1}
        ):
            return None
        if has_commas:
            lines = [line.replace(",", ".") for line in lines]
        try:
            values = np.loadtxt(
                lines, comments=None, delimiter=separator, usecols=self._columns, ndmin=2
            )
        except ValueError:
            return None
        return None if np.isinf(values).any() else values

    def parse(self, block: Sequence[NumberedRow]) -> NDArray[np.float64]:
        shape = (len(block), len(self._columns))
        wanted = [cells[column] for _, cells in block for column in self._columns]
        self._decimal_mark = (
            self._decimal_mark
            or decimal_mark_of(wanted)
            or decimal_mark_of(cell for _, cells in block[:100] for cell in cells)
        )
        return np.array(
            [
                self._number(line, name, cells[column])
                for line, cells in block
                for name, column in zip(self._names, self._columns, strict=True)
            ]
        ).reshape(shape)

    @property
    def _reads_points(self) -> bool:
        return self._decimal_mark == "." or (self._points_are_decimal and not self._decimal_mark)

    def _number(self, line: int, name: str, cell: str) -> float:
        mark = self._decimal_mark or ("." if self._points_are_decimal and "." in cell else None)
        try:
            return parse_number(cell, mark)
        except AmbiguousNumber:
            problem = (
                "could have a decimal mark or a thousands separator. "
                "Save the file with decimal points and no thousands separators"
            )
        except ValueError:
            problem = "is not a number. Correct it, or leave the cell empty"
        raise EdgeAdaptError(f"{self._path}, line {line}, column {name}: {cell[:40]!r} {problem}.")
