"""Raw samples and estimates as CSV, a few seconds at a time, so that memory stays flat."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from edgeadapt.errors import EdgeAdaptError, NotFound
from edgeadapt.kinds import STRAIGHT_INTERIOR_DEG
from edgeadapt.store.clock import Stretch, Timeline, least_trusted
from edgeadapt.store.database import Database, reading
from edgeadapt.store.schema import CHUNK_TABLES
from edgeadapt.store.selection import Selection
from edgeadapt.store.tables.calibrations import ActivityNames, calibrations_of
from edgeadapt.store.tables.chunks import Chunk, chunk_rows, decode_chunk
from edgeadapt.store.tables.wearings import (
    StoredSource,
    StoredWearing,
    find_wearings,
    read_sources,
)
from edgeadapt.study.sheets import csv_line
from edgeadapt.tracking.samples import Rows, Signal

_PIECE_CHARS = 200_000
_MARGIN_S = 1.0
"""Rows are fetched by time, with this to spare, and then cut exactly."""


@dataclass(frozen=True, slots=True)
class Export:
    source: StoredSource
    parts: Sequence[Stretch]
    wearings: Sequence[StoredWearing]
    unowned_too: bool


def export_csv(state_dir: Path, selection: Selection) -> Iterator[bytes]:
    """Refuses a selection at once; the rows are read as the result is consumed."""
    with reading(state_dir) as db:
        export = plan_export(db, Timeline(db), selection)

    def pieces() -> Iterator[bytes]:
        with reading(state_dir) as db:
            yield from write_export(db, export)

    return pieces()


def plan_export(db: Database, timeline: Timeline, selection: Selection) -> Export:
    wearings = find_wearings(db, timeline, selection)
    if selection.wearing is not None and wearings:
        (wearing,) = wearings
        span = (wearing.start_s - _MARGIN_S, wearing.end_s + _MARGIN_S)
        parts = list(timeline.parts(*span, selection.start, selection.end))
        return Export(wearing.source, parts, wearings, unowned_too=False)
    parts = list(timeline.parts(-math.inf, math.inf, selection.start, selection.end))
    held = {
        source: recorded
        for source in read_sources(db).values()
        if selection.wearing is None and selection.sensor in (None, source.sensor)
        if (recorded := [part for part in parts if _holds_rows(db, source, part)])
    }
    if not held:
        raise NotFound("Nothing was recorded for that sensor and time. Choose others.")
    if len(names := sorted({source.sensor for source in held})) > 1:
        raise EdgeAdaptError(f"An export holds one sensor. Choose one of: {', '.join(names)}.")
    if len(held) > 1:
        raise EdgeAdaptError(
            f"The channels, rate or units of {names[0]} changed in that time, and an export holds "
            "one signal. Choose a wearing, or a shorter time."
        )
    ((source, recorded),) = held.items()
    return Export(source, recorded, [w for w in wearings if w.source == source], unowned_too=True)


def write_export(db: Database, export: Export) -> Iterator[bytes]:
    rows = RowWriter(export.source.signal, ActivityNames(db))
    pending = [_preamble(db, export)]
    size = 0
    for part in export.parts:
        for wearing, chunks in _runs(db, export, part):
            pending.append(rows.lines(wearing.id if wearing else None, chunks, part.offset_s))
            if (size := size + len(pending[-1])) > _PIECE_CHARS:
                yield "".join(pending).encode()
                pending, size = [], 0
    yield "".join(pending).encode()


def _holds_rows(db: Database, source: StoredSource, part: Stretch) -> bool:
    span = (source.id, part.start_s, part.end_s)
    return any(any(chunk_rows(db, table, *span)) for table in CHUNK_TABLES.values())


def _preamble(db: Database, export: Export) -> str:
    timeline, uses = Timeline(db), defaultdict(list)
    for wearing in export.wearings:
        for each in calibrations_of(db, timeline, wearing.id):
            if each.outcome == "accepted":
                scale = f" scale={each.scale_source}" if each.kind == "angle" else ""
                model = f"{each.kind}_model: {word(each.model)} digest={each.model_digest}"
                uses[model + scale].append(str(each.id))
    lines = [
        *signal_lines(export.source.signal),
        f"# sensor: {word(export.source.sensor)}",
        f"# simulated: {str(export.source.simulated).lower()}",
        f"# clock: {least_trusted(part.state for part in export.parts)}",
        *(f"# {model} calibrations={'+'.join(ids)}" for model, ids in uses.items()),
        header_line(export.source.signal, COLUMNS),
    ]
    return "\n".join(lines) + "\n"


def _runs(
    db: Database, export: Export, part: Stretch
) -> Iterator[tuple[StoredWearing | None, dict[str, Chunk]]]:
    """Stretches of rows that share a wearing, with their samples and estimates side by side."""
    span = (export.source.id, part.start_s - _MARGIN_S, part.end_s + _MARGIN_S)
    streams: dict[str, Iterator[Any]] = {
        kind: map(decode_chunk, chunk_rows(db, table, *span))
        for kind, table in CHUNK_TABLES.items()
    }
    for first_seq, end_seq, heads in _align(streams | {"wearing": iter(export.wearings)}):
        wearing = heads.pop("wearing", None)
        if heads and (wearing or export.unowned_too):
            timed = next(iter(heads.values()))
            first = max(first_seq, timed.seq_at(part.start_s))
            end = min(end_seq, timed.seq_at(part.end_s))
            if first < end:
                yield wearing, {kind: chunk.cut(first, end) for kind, chunk in heads.items()}


def _align(streams: Mapping[str, Iterator[Any]]) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """Cut ordered streams of `first_seq` to `end_seq` ranges wherever any of them has an edge."""
    heads = {name: head for name, stream in streams.items() if (head := next(stream, None))}
    seq = 0
    while heads:
        seq = max(seq, min(head.first_seq for head in heads.values()))
        end = min(h.first_seq if h.first_seq > seq else h.end_seq for h in heads.values())
        if end > seq:
            yield seq, end, {name: head for name, head in heads.items() if head.first_seq <= seq}
            seq = end
        heads = {
            name: ahead
            for name, head in heads.items()
            if (ahead := head if head.end_seq > seq else next(streams[name], None))
        }


FORMAT_VERSION = 1
COLUMNS = (
    *("time", "seq", "gap_s", "flexion_deg", "interior_deg", "uncertainty_deg", "velocity_deg_s"),
    *("confidence", "activity", "wearing", "angle_calibration", "activity_calibration"),
)


def signal_lines(signal: Signal) -> list[str]:
    """What `predict`, `train` and `serve --replay` read above the header."""
    units = [f"# units: {word(signal.units)}"] if signal.units else []
    return [f"# edgeadapt_export: {FORMAT_VERSION}", f"# rate_hz: {signal.rate_hz:.10g}", *units]


def header_line(signal: Signal, columns: Sequence[str]) -> str:
    """The channels keep their names; a column of ours gives way to one."""
    taken = {re.sub(r"[\s-]", "_", channel.casefold()) for channel in signal.channels}
    ours = [f"edgeadapt_{name}" if name in taken else name for name in columns]
    return csv_line([*signal.channels, *ours])


def number_lines(values: Rows, formats: Sequence[str]) -> list[str]:
    """One formatting call for all the rows is several times faster than one for each."""
    text = "\n".join([",".join(formats)] * len(values)) % tuple(values.ravel().tolist())
    return text.replace("nan", "").split("\n")


def exact_format(values: Rows) -> str:
    return "%d" if np.isfinite(values).all() and (values == values.round()).all() else "%r"


def word(text: str) -> str:
    """Nothing that a spreadsheet could take for the start of another cell."""
    return re.sub(r"[^\w./^%°-]", "_", text)


class RowWriter:
    def __init__(self, signal: Signal, names: ActivityNames) -> None:
        self._channels, self._names = len(signal.channels), names

    def lines(self, wearing_id: int | None, chunks: Mapping[str, Chunk], offset_s: float) -> str:
        """The chunks cover the same rows. Any of the three may be missing."""
        samples, angle, activity = (chunks.get(kind) for kind in CHUNK_TABLES)
        timed = next(iter(chunks.values()))
        gaps_s = np.full(len(timed.values), np.nan)
        gaps_s[0] = timed.gap_s or np.nan
        seqs = np.arange(timed.first_seq, timed.end_seq)
        columns: list[Any] = [timed.times_s() + offset_s, seqs, gaps_s]
        formats = [""] * self._channels + ["%.4f", "%d", "%.3f"]
        if samples:
            columns.insert(0, samples.values)
            formats[: self._channels] = [exact_format(samples.values)] * self._channels
        if angle:
            columns += [
                angle.values[:, 0],
                STRAIGHT_INTERIOR_DEG - angle.values[:, 0],
                angle.values[:, 1:],
            ]
        formats += ["%.3f", "%.3f", "%.1f", "%.1f"] if angle else [""] * 4
        if activity:
            columns.append(activity.values[:, 1])
        formats.append("%.3f" if activity else "")
        ids = [wearing_id, *(chunk and chunk.calibration_id for chunk in (angle, activity))]
        numbers = number_lines(np.column_stack(columns), formats)
        return "".join(map(str.__add__, numbers, self._endings(activity, csv_line(ids))))

    def _endings(self, activity: Chunk | None, ids: str) -> Iterator[str]:
        if activity is None:
            return repeat(f",,{ids}\n")
        # NaN is no use as a key, since it does not equal itself.
        classes = np.nan_to_num(activity.values[:, 0], nan=math.inf).tolist()
        endings = {math.inf: f",,{ids}\n"}
        for index in set(classes) - {math.inf}:
            name = self._names.of(activity.calibration_id, int(index))
            endings[index] = f",{csv_line([name])},{ids}\n"
        return map(endings.__getitem__, classes)
