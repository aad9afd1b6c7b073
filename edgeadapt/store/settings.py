"""The `store:` key of the config."""

from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationInfo, field_validator

from edgeadapt.formats.settings import Settings


class StoreSettings(Settings):
    raw_cap_mb: float | None = Field(default=None, ge=0)
    """For raw samples only. By default, a third of the room that their disk has for them."""
    at_cap: Literal["stop", "drop_oldest"] = "stop"
    backup_dir: Path | None = None
    """Where to put a backup each day."""
    backups_kept: int = Field(default=7, ge=1, le=1000)

    @field_validator("backup_dir")
    @classmethod
    def _beside_the_config(cls, folder: Path | None, info: ValidationInfo) -> Path | None:
        return folder and (info.context or {}).get("folder", Path()) / folder.expanduser()
