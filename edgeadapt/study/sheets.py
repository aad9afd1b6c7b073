"""Small tables as CSV, in which users' text stays text."""

import csv
import io
from collections.abc import Iterable, Sequence

from edgeadapt.formats.cells import as_cell


def csv_line(cells: Iterable[object]) -> str:
    """Without its line ending. None is an empty cell."""
    line = io.StringIO()
    csv.writer(line).writerow(as_cell(cell) if isinstance(cell, str) else cell for cell in cells)
    return line.getvalue().removesuffix("\r\n")


def sheet(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = "".join(csv_line(row) + "\n" for row in (header, *rows))
    # Without the mark, Excel reads other scripts in the local code page.
    return text if text.isascii() else "\ufeff" + text
