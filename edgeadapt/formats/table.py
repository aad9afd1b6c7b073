"""Reading recordings from tables, as loggers and spreadsheets save them."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.csv_text import from_cell
from edgeadapt.formats.numbers import (
    AmbiguousNumber,
    decimal_mark_of,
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
_Row = tuple[int, list[str]]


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
    parser = _NumberParser(path, numbers, layout)
    text_columns = dict(zip(texts, layout.columns[len(numbers) :], strict=True))
    rows = _data_rows(path, layout, len(numbers))
    block = list(islice(rows, BLOCK_ROWS))
    if not block:
        raise EdgeAdaptError(f"{path} has a header but no rows. Give a recording.")
    while block:
        yield Table(
            parser.parse(block),
            {
                name: [from_cell(cells[column].strip()) for _, cells in block]
                for name, column in text_columns.items()
            },
        )
        block = list(islice(rows, BLOCK_ROWS))


def _data_rows(path: Path, layout: Layout, number_count: int) -> Iterator[_Row]:
    """Rows of samples with their line numbers; blank rows, comments and headers are left out."""
    started = False
    with open_text(path) as file:
        lines = islice(file, layout.lines_before_data, None)
        reader = split_rows(chain([next(lines, "").lstrip("\ufeff")], lines), layout.separator)
        try:
            for cells in reader:
                line = layout.lines_before_data + reader.line_num
                if not (len(cells) == layout.width and cells[0][:1].isdigit()):
                    if _is_filler(cells, layout):
                        continue
                    if not started and _is_units_row(cells):
                        continue
                    cells = _full_width(path, line, cells, layout, number_count)
                started = True
                yield line, cells
        except csv.Error as error:
            raise EdgeAdaptError(
                f"{path}, line {layout.lines_before_data + reader.line_num}: {error}. "
                "Look for a quotation mark that is never closed."
            ) from None


def _is_filler(cells: list[str], layout: Layout) -> bool:
    if cells == layout.header or not "".join(cells).strip(" \t\x00\x1a`"):
        return True
    is_summary = 0 not in layout.columns and cells[0].strip(" :").casefold() in _SUMMARY_TITLES
    return is_summary or cells[0][:2] in ("#", "# ", "##")


def _is_units_row(cells: list[str]) -> bool:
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


class _NumberParser:
    """Remembers, from block to block, which decimal mark the file has shown."""

    def __init__(self, path: Path, names: Sequence[str], layout: Layout) -> None:
        self._path = path
        self._names = names
        self._columns = layout.columns[: len(names)]
        # Semicolons come from locales where 1.026 may be a thousand and twenty-six.
        self._points_are_decimal = layout.separator != ";"
        self._decimal_mark: str | None = None

    def parse(self, block: Sequence[_Row]) -> NDArray[np.float64]:
        shape = (len(block), len(self._columns))
        wanted = [cells[column] for _, cells in block for column in self._columns]
        if self._decimal_mark != "," and (self._points_are_decimal or self._decimal_mark):
            try:
                values = np.array(wanted, dtype=np.float64)
                if not np.isinf(values).any():
                    return values.reshape(shape)
            except ValueError:
                pass  # Empty cells and other spellings take the slower way.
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

    def _number(self, line: int, name: str, cell: str) -> float:
        if cell.isdecimal() and len(cell) < 20:
            return float(cell)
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
