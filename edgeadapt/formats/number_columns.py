"""A table's columns of numbers, a block of rows at a time."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.numbers import AmbiguousNumber, decimal_mark_of, parse_number
from edgeadapt.formats.table_layout import Layout

NumberedRow = tuple[int, list[str]]
"""A line number, and the cells."""

_NUMBER_STARTS = set("0123456789-")


class NumberColumns:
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
        if self._reads_points:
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

    @property
    def _reads_points(self) -> bool:
        return self._decimal_mark == "." or (self._points_are_decimal and not self._decimal_mark)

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
