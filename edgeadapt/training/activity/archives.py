"""Recordings as .npz files, with an optional meta.json that describes the files of its folder.

Arrays: `x` (rows, channels) and, optionally, a `label` and a `segment` for each row.
"""

import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError

from edgeadapt.activity.settings import MAX_CHANNELS
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.settings import describe_invalid
from edgeadapt.formats.text import open_text

NO_LABEL = -1
MAX_ARCHIVE_BYTES = 4_000_000_000
MAX_META_CHARS = 10_000_000


class Meta(BaseModel):
    """A meta.json. Other keys are the set's own notes."""

    format_version: Literal[1] = 1
    name: str = ""
    rate_hz: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    channels: list[str] = []
    units: list[str] | str | None = None
    classes: list[str] = []
    domain_keys: list[str] = []
    citation: str = ""
    files: dict[str, dict[str, Any]] = {}


@dataclass(frozen=True)
class Archive:
    rows: NDArray[Any]
    labels: NDArray[np.integer[Any]]
    segments: NDArray[np.integer[Any]]
    channels: list[str]
    units: Sequence[str | None]
    classes: tuple[str, ...]
    rate_hz: float | None
    set_name: str
    domain_keys: list[str]
    tags: dict[str, str]
    credit: str


def read_archive(path: Path) -> Archive:
    meta = _read_meta(path.with_name("meta.json"))
    rows, labels, segments = _read_arrays(path)
    count = rows.shape[1]
    channels = meta.channels or [str(number + 1) for number in range(count)]
    units = meta.units if isinstance(meta.units, list) else [meta.units] * count
    if not len(channels) == len(units) == count:
        raise _unusable(path, f"meta.json does not give one name and unit to its {count} channels")
    classes, labels = _classes(path, labels, meta)
    notes = meta.files.get(path.name, {})
    return Archive(
        rows=rows,
        labels=labels,
        segments=np.cumsum(np.r_[False, segments[1:] != segments[:-1]], dtype=np.int32),
        channels=channels,
        units=units,
        classes=classes,
        rate_hz=meta.rate_hz,
        set_name=meta.name or path.resolve().parent.name,
        domain_keys=meta.domain_keys if notes else [],
        tags={key: str(value) for key, value in notes.items() if isinstance(value, str | int)},
        credit=meta.citation,
    )


def _read_meta(path: Path) -> Meta:
    if not path.is_file():
        return Meta()
    with open_text(path) as file:
        text = file.read(MAX_META_CHARS + 1)
    if len(text) > MAX_META_CHARS:
        raise EdgeAdaptError(f"{path} is past the limit of {MAX_META_CHARS:,} characters.")
    try:
        return Meta.model_validate_json(text)
    except ValidationError as error:
        raise EdgeAdaptError(f"{path}: {describe_invalid(error)}. Correct it.") from None


def _read_arrays(path: Path) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_ARCHIVE_BYTES:
                raise _unusable(path, f"it unpacks to over {MAX_ARCHIVE_BYTES // 10**9} GB")
        with np.load(path, allow_pickle=False) as arrays:
            found = {name: arrays[name] for name in ("x", "label", "segment") if name in arrays}
    except (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise _unusable(path, str(error).rstrip(".")) from None
    rows = np.asarray(found.get("x"))
    if rows.ndim != 2 or rows.dtype.kind not in "iuf" or not rows.size:
        raise _unusable(path, "it has no array `x` of numbers, with a row for each sample")
    if rows.shape[1] > MAX_CHANNELS:
        raise _unusable(path, f"`x` has {rows.shape[1]:,} columns, and the limit is {MAX_CHANNELS}")
    labels = found.get("label", np.full(len(rows), NO_LABEL))
    segments = found.get("segment", np.zeros(len(rows), int))
    if not labels.shape == segments.shape == (len(rows),):
        raise _unusable(path, "`label` and `segment` must have one value for each row of `x`")
    return rows.astype(np.float32, copy=False), labels, segments


def _classes(
    path: Path, labels: NDArray[Any], meta: Meta
) -> tuple[tuple[str, ...], NDArray[np.integer[Any]]]:
    if meta.classes and labels.dtype.kind in "iu":
        if labels.min() < NO_LABEL or labels.max() >= len(meta.classes):
            raise _unusable(path, f"a label is not one of meta.json's {len(meta.classes)} classes")
        return tuple(meta.classes), labels.astype(np.int32)
    values, indices = np.unique(labels, return_inverse=True)
    names = tuple(values.astype(str).tolist())
    unlabelled = np.isin(names, ["", "-1", "-1.0", "nan"])
    return names, np.where(unlabelled[indices], NO_LABEL, indices)


def _unusable(path: Path, cause: str) -> EdgeAdaptError:
    return EdgeAdaptError(
        f"{path} is not a usable recording: {cause}. Save it again with "
        "numpy.savez(file, x=rows, label=labels, segment=segments)."
    )
