"""Checkpoints, from which an interrupted run ends exactly as an unbroken one would."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.atomic import replacing

_FORMAT_VERSION = "1"


@dataclass(frozen=True)
class Checkpoint:
    run: str
    """A digest of the recipe, the data and the seed."""
    steps_done: int
    arrays: dict[str, NDArray[Any]]
    """The weights, and the optimiser's state."""


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    header = {
        "format_version": _FORMAT_VERSION,
        "run": checkpoint.run,
        "steps_done": str(checkpoint.steps_done),
    }
    with replacing(path) as draft:
        draft.write_bytes(safetensors.numpy.save(checkpoint.arrays, header))


def read_checkpoint(path: Path, run: str) -> Checkpoint | None:
    """None if there is no such file. Another run's checkpoint is refused, so it is not lost."""
    if not path.exists():
        return None
    try:
        with safe_open(path, framework="numpy") as file:
            header = file.metadata() or {}
            arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError) as error:
        raise EdgeAdaptError(f"{path} is damaged ({error}). Delete it to start again.") from None
    if (header.get("format_version"), header.get("run")) != (_FORMAT_VERSION, run):
        raise EdgeAdaptError(
            f"{path} is a checkpoint of other recordings, or another recipe, seed or release. "
            "Repeat that command to finish it, delete it to start again, or choose another --out."
        )
    return Checkpoint(run, int(header["steps_done"]), arrays)
