"""Moved to `cells`."""

from edgeadapt.formats.cells import as_cell

__all__ = ["as_cell"]
