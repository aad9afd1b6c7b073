"""Model files: safetensors weights, with a versioned JSON header. Never pickle."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import from_json
from safetensors import SafetensorError, safe_open

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.atomic import replacing
from edgeadapt.formats.settings import describe_invalid
from edgeadapt.formats.shipped import find_named
from edgeadapt.kinds import Kind
from edgeadapt.messages import BYTES_PER_MB

FORMAT_VERSION = 1
MAX_MODEL_BYTES = 200 * BYTES_PER_MB
_HEADER_KEY = "edgeadapt"


class ModelHeader(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    format_version: int = FORMAT_VERSION
    kind: Kind
    channel_sets: list[list[str]] = Field(min_length=1)
    """Each list of channels that the model can read, the preferred one first."""
    units: str
    rate_hz: float = Field(gt=0)
    recorded_rate_hz: float | None = Field(default=None, gt=0)
    recorded_units: str | None = None
    """Of the training tables, where those were converted: what a table is taken to hold."""
    credit: str = ""
    settings: dict[str, Any]
    """Checked by the kind's own package: architecture, convention, trained range and so on."""


@dataclass(frozen=True)
class ModelFile:
    name: str
    header: ModelHeader
    weights: Mapping[str, NDArray[Any]]

    @cached_property
    def digest(self) -> str:
        """Identifies the contents, so that a calibration is never used with another model."""
        hashed = hashlib.sha256(self.header.model_dump_json().encode())
        for key in sorted(self.weights):
            hashed.update(key.encode())
            hashed.update(self.weights[key].tobytes())
        return hashed.hexdigest()[:16]


def read_model(name_or_path: str | Path) -> ModelFile:
    path = find_named(name_or_path, "models", ".safetensors", "model")
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise _unusable(path, f"it is larger than {MAX_MODEL_BYTES // BYTES_PER_MB} MB")
    try:
        with safe_open(path, framework="numpy") as file:
            # Unlike `json`, this refuses nesting deeper than the header can be written out again.
            fields = from_json((file.metadata() or {})[_HEADER_KEY])
            if fields["format_version"] > FORMAT_VERSION:
                raise EdgeAdaptError(
                    f"{path} has model format {fields['format_version']}, and this release reads "
                    f"up to {FORMAT_VERSION}. Upgrade edgeadapt."
                )
            header = ModelHeader.model_validate(fields)
            weights = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    except ValidationError as error:
        raise _unusable(path, describe_invalid(error)) from None
    except KeyError:
        raise _unusable(path, "it has no edgeadapt header") from None
    except (SafetensorError, OSError, ValueError, TypeError) as error:
        raise _unusable(path, str(error)) from None
    for key, weight in weights.items():
        if not np.isfinite(weight).all():
            raise _unusable(path, f"the weights {key!r} are not finite")
    return ModelFile(path.stem, header, weights)


def write_model(path: Path, model: ModelFile) -> None:
    weights = {key: np.ascontiguousarray(weight) for key, weight in model.weights.items()}
    metadata = {_HEADER_KEY: model.header.model_dump_json()}
    with replacing(path) as draft:
        draft.write_bytes(safetensors.numpy.save(weights, metadata))


def _unusable(path: Path, cause: str) -> EdgeAdaptError:
    return EdgeAdaptError(
        f"{path} is not a usable model file: {cause}. "
        "Copy it again, or make one with `edgeadapt train`."
    )
