"""Users' text in CSV cells, where a spreadsheet must not take it for a formula."""

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def as_cell(text: str) -> str:
    return f"'{text}" if text.lstrip("' ").startswith(_FORMULA_STARTS) else text


def from_cell(cell: str) -> str:
    """Undo `as_cell`, so that our own files read back as they were."""
    return cell[1:] if cell.startswith("'") and as_cell(cell[1:]) == cell else cell
