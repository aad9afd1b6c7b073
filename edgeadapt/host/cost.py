"""Moved to `resources`."""

from edgeadapt.host.resources import measure_cost

__all__ = ["measure_cost"]
