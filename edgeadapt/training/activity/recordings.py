"""Recordings for training and evaluation, from users' tables and from .npz files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.prompts import name_key
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.tables.reader import read_table
from edgeadapt.formats.tables.recording import describe_table, iter_runs
from edgeadapt.tracking.samples import Signal
from edgeadapt.training.activity.archives import NO_LABEL, read_archive

MAX_DOMAINS_IN_A_TABLE = 10_000
_BRIDGED_GAP_S = 0.1


@dataclass(frozen=True)
class Recording:
    """Raw readings from one domain: one wearer, say, or one position of the sensor."""

    name: str
    rows: NDArray[Any]
    signal: Signal
    labels: NDArray[np.integer[Any]]
    """For each row, an index into `classes`, or `NO_LABEL`."""
    classes: tuple[str, ...]
    segments: NDArray[np.integer[Any]]
    """Changes wherever a row does not follow the one before it in time."""
    domain: str
    tags: Mapping[str, str] = field(default_factory=dict)
    """Such as user, session and position."""
    credit: str = ""

    def stretches(self) -> Iterator[tuple[str | None, slice]]:
        """Each unbroken run of one label, in order."""
        changes = np.flatnonzero((np.diff(self.labels) != 0) | (np.diff(self.segments) != 0)) + 1
        for start, stop in pairwise([0, *changes.tolist(), len(self.rows)]):
            label = self.labels[start]
            yield None if label == NO_LABEL else self.classes[label], slice(start, stop)


@dataclass(frozen=True)
class Layout:
    """What the user says of their files. It overrides what the files say of themselves."""

    channels: Sequence[str] = ()
    label: str | None = None
    domain: Sequence[str] = ()
    """Columns of a table, or keys in a meta.json. Without any, a table is its own domain."""
    segment: str | None = None
    rate_hz: float | None = None
    units: str | None = None
    ring: bool | None = None
    mains_hz: float = 50.0


def load_recordings(paths: Sequence[Path], layout: Layout) -> list[Recording]:
    """A folder stands for the .npz files in it or, failing any, its tables."""
    recordings = []
    for path in dict.fromkeys(file for each in paths for file in _files(each)):
        is_archive = path.suffix.casefold() == ".npz"
        recordings += [_from_archive(path, layout)] if is_archive else _from_table(path, layout)
    return recordings


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise EdgeAdaptError(f"{path} does not exist. Check the name.")
    if not path.is_dir():
        return [path]
    visible = sorted(each for each in path.iterdir() if not each.name.startswith("."))
    for suffixes in ((".npz",), (".csv", ".tsv", ".txt")):
        if found := [each for each in visible if each.suffix.casefold() in suffixes]:
            return found
    raise EdgeAdaptError(f"{path} holds no .npz, .csv, .tsv or .txt files. Name the recordings.")


def _from_archive(path: Path, layout: Layout) -> Recording:
    archive = read_archive(path)
    columns = [_column(path, name, archive.channels) for name in layout.channels]
    columns = columns or list(range(len(archive.channels)))
    keys = layout.domain or archive.domain_keys
    if missing := [key for key in keys if key not in archive.tags]:
        raise EdgeAdaptError(
            f"The meta.json beside {path} gives it no {missing[0]}. "
            f"Choose --domain from: {', '.join(archive.tags) or 'nothing, so leave it out'}."
        )
    domain = "/".join([archive.set_name, *(archive.tags[key] for key in keys)])
    units = dict.fromkeys(filter(None, (archive.units[column] for column in columns)))
    stated = {"rate_hz": archive.rate_hz, "units": ",".join(units) or None}
    return Recording(
        name=path.stem,
        rows=archive.rows[:, columns],
        signal=_signal(path, [archive.channels[column] for column in columns], layout, stated),
        labels=archive.labels,
        classes=archive.classes,
        segments=archive.segments,
        domain=domain if keys else str(path),
        tags=archive.tags,
        credit=archive.credit,
    )


def _column(path: Path, name: str, channels: Sequence[str]) -> int:
    names = [channel.casefold() for channel in channels]
    if name.casefold() in names:
        return names.index(name.casefold())
    if name.isdecimal() and 1 <= int(name) <= len(names):
        return int(name) - 1
    raise EdgeAdaptError(f"{path} has no channel {name}. Choose from: {', '.join(channels)}.")


def _from_table(path: Path, layout: Layout) -> list[Recording]:
    described = describe_table(path, layout.channels, layout.rate_hz, layout.units)
    texts = [name for name in (layout.label, layout.segment, *layout.domain) if name]
    table = read_table(path, layout.channels, list(dict.fromkeys(texts)))
    signal = _signal(
        path, layout.channels, layout, {"rate_hz": described.rate_hz, "units": described.units}
    )
    blank = [""] * len(table.values)
    names = table.texts.get(layout.label or "", blank)
    classes, labels = _numbered([name_key(name) for name in names])
    labels = np.where(np.array([not name for name in classes])[labels], NO_LABEL, labels)
    _, segments = _numbered(table.texts.get(layout.segment or "", blank))
    if described.time_column and not layout.domain:  # No window may span a gap in time.
        runs = [(run.gap_s > _BRIDGED_GAP_S, len(run.values)) for run in iter_runs(described)]
        gaps_before = np.repeat(
            np.cumsum([is_gap for is_gap, _ in runs]), [rows for _, rows in runs]
        )
        segments = segments + gaps_before * (segments.max() + 1)
    keys = [table.texts[name] for name in layout.domain] or [[str(path)] * len(blank)]
    domains, owners = _numbered(["/".join(cells) for cells in zip(*keys, strict=True)])
    if len(domains) > MAX_DOMAINS_IN_A_TABLE:
        raise EdgeAdaptError(
            f"{path} has {len(domains):,} domains, past the limit of {MAX_DOMAINS_IN_A_TABLE:,}. "
            "Give --domain a column that names the wearer, the device or the position."
        )
    if described.is_rate_timed and np.mean(np.diff(owners) != 0) > 0.01:
        raise EdgeAdaptError(
            f"Domains take turns in {path}, so its times give no rate. Give --rate."
        )
    # Numbering within each domain lets the rows of several devices take turns in one log.
    by_domain = np.split(np.argsort(owners, kind="stable"), np.cumsum(np.bincount(owners))[:-1])
    return [
        Recording(
            path.stem, table.values[rows], signal, labels[rows], classes, segments[rows], domain
        )
        for domain, rows in zip(domains, by_domain, strict=True)
    ]


def _numbered(texts: Sequence[str]) -> tuple[tuple[str, ...], NDArray[np.intp]]:
    numbers: dict[str, int] = {}
    indices = np.array([numbers.setdefault(text, len(numbers)) for text in texts], np.intp)
    return tuple(numbers), indices


def _signal(path: Path, channels: Sequence[str], layout: Layout, stated: dict[str, Any]) -> Signal:
    rate_hz = layout.rate_hz or stated.get("rate_hz")
    if not rate_hz:
        raise EdgeAdaptError(f"{path} does not state its sample rate. Give it with --rate.")
    units = layout.units or stated.get("units")
    return Signal(tuple(channels), rate_hz, units, layout.ring, layout.mains_hz)
