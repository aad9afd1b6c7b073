"""Writing tables: columns of numbers, and a copy of a user's table with one more column."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edgeadapt.formats.atomic import replacing
from edgeadapt.formats.tables.layout import open_table
from edgeadapt.formats.tables.reader import RowReader
from edgeadapt.formats.tables.recording import TableSignal

_LARGEST = 1e6


def number_lines(columns: Sequence[NDArray[np.float64]], decimals: Sequence[int]) -> str:
    """CSV rows, with an empty cell for NaN. NumPy lays out the digits far faster than `%f`."""
    characters = []  # One array for each position in a row. Zero stands for no character.
    ones = np.ones(len(columns[0]), np.uint8)
    for column, places in zip(columns, decimals, strict=True):
        is_known = np.abs(column) < _LARGEST
        scaled = np.rint(np.where(is_known, column, 0) * 10**places)
        rest, digits = np.abs(scaled).astype(np.uint32), []
        for place in range(max(places + 1, len(str(rest.max())))):
            higher = rest // 10
            digit = (rest - 10 * higher).astype(np.uint8) + ord("0")
            digits.append(digit * (is_known if place <= places else rest > 0))
            if place + 1 == places:
                digits.append(is_known * ones * ord("."))
            rest = higher
        characters += [(scaled < 0) * ones * ord("-"), *digits[::-1], ones * ord(",")]
    characters[-1] = ones * ord("\n")
    return np.stack(characters, axis=1).tobytes().translate(None, b"\0").decode()


def copy_with_column(
    table: TableSignal, title: str, values: NDArray[np.float64], out: Path
) -> None:
    """Every row and column as it was, below lines that state the rate and the units.

    A column that already has this title is replaced.
    """
    with (
        open_table(table.path, table.channels) as (layout, lines),
        replacing(out) as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
    ):
        separator = layout.separator.strip(" ") or ","
        titles = [each.strip().casefold() for each in layout.titles]
        place = titles.index(title) if title in titles else len(titles)
        writer = csv.writer(file, delimiter=separator, lineterminator="\n")
        file.write(f"# rate_hz: {table.rate_hz:.10g}\n")
        file.write(f"# units: {table.units}\n" if table.units else "")
        writer.writerow([*layout.titles[:place], title, *layout.titles[place + 1 :]])
        writer.writerows([[*layout.units, ""][: max(place + 1, len(titles))]] * any(layout.units))
        written = 0
        for block in RowReader(table.path, table.channels, layout, lines):
            text = number_lines([values[written : (written := written + len(block.rows))]], [2])
            cells = (text.replace(".", ",") if separator == ";" else text).splitlines()
            writer.writerows(
                [*row[:place], cell, *row[place + 1 : len(titles)]]
                for row, cell in zip(block.split_rows(), cells, strict=True)
            )
