"""Raw samples and estimates as CSV, a few seconds at a time, so that memory stays flat."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgeadapt.errors import EdgeAdaptError, NotFound
from edgeadapt.store.chunks import Chunk, chunk_rows, decode_chunk
from edgeadapt.store.database import Database, reading
from edgeadapt.store.motion import scale_source
from edgeadapt.store.schema import CHUNK_TABLES
from edgeadapt.store.selection import Selection
from edgeadapt.store.timeline import Stretch, Timeline, least_trusted
from edgeadapt.store.wearings import (
    ActivityNames,
    Source,
    Wearing,
    calibrations_of,
    find_wearings,
    read_sources,
)
from edgeadapt.study.export_text import COLUMNS, RowWriter, header_line, signal_lines, word

_PIECE_CHARS = 200_000
_MARGIN_S = 1.0
"""Rows are fetched by time, with this to spare, and then cut exactly."""


@dataclass(frozen=True, slots=True)
class Export:
    source: Source
    parts: Sequence[Stretch]
    wearings: Sequence[Wearing]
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


def _holds_rows(db: Database, source: Source, part: Stretch) -> bool:
    span = (source.id, part.start_s, part.end_s)
    return any(any(chunk_rows(db, table, *span)) for table in CHUNK_TABLES.values())


def _preamble(db: Database, export: Export) -> str:
    timeline, uses = Timeline(db), defaultdict(list)
    for wearing in export.wearings:
        for each in calibrations_of(db, timeline, wearing):
            if each.outcome == "accepted":
                scale = f" scale={scale_source(each)}" if each.kind == "angle" else ""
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
) -> Iterator[tuple[Wearing | None, dict[str, Chunk]]]:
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
