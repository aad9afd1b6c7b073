"""The `store:` key of the config."""

from typing import Literal

from pydantic import Field

from edgeadapt.formats.settings import Settings


class StoreSettings(Settings):
    raw_cap_mb: float = Field(default=4000.0, ge=0)
    """How much raw samples may take. Estimates, summaries and events are always recorded."""
    at_cap: Literal["stop", "drop_oldest"] = "stop"
