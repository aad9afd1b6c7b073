"""Raw samples and estimates as CSV, a few seconds at a time, so that memory stays flat."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np

from edgeadapt.errors import EdgeAdaptError, NotFound
from edgeadapt.kinds import STRAIGHT_INTERIOR_DEG
from edgeadapt.store.clock import Stretch, Timeline, least_trusted
from edgeadapt.store.database import Database, scalar
from edgeadapt.store.schema import CHUNK_TABLES
from edgeadapt.store.selection import Selection
from edgeadapt.store.tables.calibrations import ActivityNames, calibrations_of
from edgeadapt.store.tables.chunks import MAX_CHUNK_S, Chunk, chunk_rows, decode_chunk
from edgeadapt.store.tables.examples import read_examples
from edgeadapt.store.tables.wearings import (
    Holding,
    StoredSource,
    find_wearings,
    read_holdings,
    read_sources,
)
from edgeadapt.study.sheets import csv_line
from edgeadapt.tracking.samples import Rows, Signal

_PIECE_CHARS = 200_000
_MARGIN_S = 1.0
"""Rows are fetched by time, with this to spare, and then cut exactly."""


FORMAT_VERSION = 1
COLUMNS = (
    *("time", "seq", "gap_s", "flexion_deg", "interior_deg", "uncertainty_deg", "velocity_deg_s"),
    *("confidence", "activity", "wearing", "angle_calibration", "activity_calibration"),
    "reference_deg",
)
_LONGEST_CALIBRATION_S = 1800.0


@dataclass(frozen=True, slots=True)
class Export:
    source: StoredSource
    parts: Sequence[Stretch]
    holdings: Sequence[Holding]
    unowned_too: bool = False

    @property
    def wearing_ids(self) -> list[int]:
        return list(dict.fromkeys(each.wearing_id for each in self.holdings if each.wearing_id))


def plan_export(db: Database, timeline: Timeline, selection: Selection) -> Export:
    wearings = find_wearings(db, timeline, selection)
    if selection.wearing is not None and wearings:
        (wearing,) = wearings
        span = (wearing.start_s - _MARGIN_S, wearing.end_s + _MARGIN_S)
        parts = list(timeline.parts(*span, selection.start, selection.end))
        holdings = read_holdings(db, wearing.source.id, wearing.first_seq, wearing.end_seq)
        return Export(wearing.source, parts, [h for h in holdings if h.wearing_id == wearing.id])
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
            f"The channels, rate, units or side of {names[0]} changed in that time, and an export "
            "holds one signal. Choose a wearing, or a shorter time."
        )
    ((source, recorded),) = held.items()
    chosen = {wearing.id for wearing in wearings}
    holdings = [each for each in read_holdings(db, source.id) if each.wearing_id in chosen]
    return Export(source, recorded, holdings, unowned_too=True)


def claimed_exports(db: Database, timeline: Timeline, wearer: str) -> Iterator[Export]:
    """A wearer's samples from outside their wearings, for each source."""
    for source in read_sources(db).values():
        holdings = read_holdings(db, source.id)
        if theirs := [h for h in holdings if (h.wearing_id, h.wearer) == (None, wearer)]:
            span = (theirs[0].start_s - _MARGIN_S, theirs[-1].end_s + _MARGIN_S)
            yield Export(source, list(timeline.parts(*span)), theirs)


def write_export(db: Database, export: Export) -> Iterator[bytes]:
    rows = _RowWriter(export.source.signal, ActivityNames(db))
    pending = [_preamble(db, export)]
    size = 0
    for part in export.parts:
        for wearing_id, chunks in _runs(db, export, part):
            pending.append(rows.lines(wearing_id, chunks, part.offset_s))
            if (size := size + len(pending[-1])) > _PIECE_CHARS:
                yield "".join(pending).encode()
                pending, size = [], 0
    yield "".join(pending).encode()


def _holds_rows(db: Database, source: StoredSource, part: Stretch) -> bool:
    span = (source.id, part.start_s, part.end_s)
    return any(any(chunk_rows(db, table, *span)) for table in CHUNK_TABLES.values())


def _preamble(db: Database, export: Export) -> str:
    timeline, uses, signal = Timeline(db), defaultdict(list), export.source.signal
    for wearing_id in export.wearing_ids:
        for each in calibrations_of(db, timeline, wearing_id):
            if each.outcome == "accepted":
                scale = f" scale={each.scale_source}" if each.kind == "angle" else ""
                model = f"{each.kind}_model: {word(each.model)} digest={each.model_digest}"
                uses[model + scale].append(str(each.id))
    lines = [
        *signal_lines(signal),
        f"# sensor: {word(export.source.sensor)}",
        f"# simulated: {str(export.source.simulated).lower()}",
        f"# clock: {least_trusted(part.state for part in export.parts)}",
        *(f"# {model} calibrations={'+'.join(ids)}" for model, ids in uses.items()),
        *(f"# note: {note}" for note in _missing_samples(db, export)),
        header_line(signal, COLUMNS),
    ]
    return "\n".join(lines) + "\n"


def _missing_samples(db: Database, export: Export) -> Iterator[str]:
    """A failing disk loses estimates too, so estimates without samples mean the cap."""
    if not export.holdings:
        return
    seqs = (export.holdings[0].first_seq, export.holdings[-1].end_seq)
    count = """SELECT sum(max(0, min(first_seq + rows, ?2) - max(first_seq, ?1))) FROM {}
        WHERE source_id = ?3 AND start_s BETWEEN ?4 AND ?5"""
    spans = [(export.source.id, part.start_s - MAX_CHUNK_S, part.end_s) for part in export.parts]
    raw, *estimated = (
        sum(scalar(db, count.format(table), *seqs, *span) for span in spans)
        for table in CHUNK_TABLES.values()
    )
    if raw < 0.9 * max(estimated) or not raw:
        cause = "the store's cap on them (store.raw_cap_mb) was reached"
        if not any(estimated):
            cause += " or its disk could not be written"
        yield f"{'Some' if raw else 'All'} of the raw samples are missing because {cause}."


def _references(db: Database, export: Export) -> list[Chunk]:
    """The true angles of examples, placed where their rows are found among the samples."""
    found = []
    taught = """SELECT id, time_s, first_seq, last_seq FROM calibrations WHERE wearing_id = ?
        AND NOT undone AND id IN (SELECT calibration_id FROM examples WHERE truth NOT NULL)"""
    for wearing_id in export.wearing_ids:
        for number, time_s, first_seq, last_seq in db.execute(taught, (wearing_id,)).fetchall():
            span = (export.source.id, time_s - _LONGEST_CALIBRATION_S, time_s)
            rows = np.full((last_seq + 1 - first_seq, len(export.source.signal.channels)), np.nan)
            for row in chunk_rows(db, "samples", *span):
                if first_seq - row["rows"] < row["first_seq"] <= last_seq:
                    chunk = decode_chunk(row).cut(first_seq, last_seq + 1)
                    rows[chunk.first_seq - first_seq :][: len(chunk.values)] = chunk.values
            for example in read_examples(db, number):
                place = _comparable(rows).find(_comparable(example.rows))
                if example.truth is not None and place >= 0:
                    seq, truth = first_seq + place // rows[0].nbytes, example.truth[:, None]
                    found.append(Chunk(export.source.id, wearing_id, number, seq, 0, 1, 0, truth))
    return sorted(found, key=lambda chunk: chunk.first_seq)


def _comparable(rows: Rows) -> bytes:
    return (np.nan_to_num(rows) + 0.0).tobytes()  # NaN and zero each have several bit patterns.


def _runs(
    db: Database, export: Export, part: Stretch
) -> Iterator[tuple[int | None, dict[str, Chunk]]]:
    """Stretches of rows that share a wearing, with their samples and estimates side by side."""
    span = (export.source.id, part.start_s - _MARGIN_S, part.end_s + _MARGIN_S)
    streams: dict[str, Iterator[Any]] = {
        kind: map(decode_chunk, chunk_rows(db, table, *span))
        for kind, table in CHUNK_TABLES.items()
    }
    streams |= {"reference": iter(_references(db, export)), "holding": iter(export.holdings)}
    for first_seq, end_seq, heads in _align(streams):
        holding = heads.pop("holding", None)
        if heads.keys() - {"reference"} and (holding or export.unowned_too):
            timed = next(iter(heads.values()))
            first = max(first_seq, timed.seq_at(part.start_s))
            end = min(end_seq, timed.seq_at(part.end_s))
            if first < end:
                chunks = {kind: chunk.cut(first, end) for kind, chunk in heads.items()}
                yield holding and holding.wearing_id, chunks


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


def signal_lines(signal: Signal) -> list[str]:
    """What `predict`, `train` and `serve --replay` read above the header."""
    units = ["# units: " + " ".join(map(word, signal.units.split(",")))] if signal.units else []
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


class _RowWriter:
    def __init__(self, signal: Signal, names: ActivityNames) -> None:
        self._channels, self._names = len(signal.channels), names

    def lines(self, wearing_id: int | None, chunks: Mapping[str, Chunk], offset_s: float) -> str:
        """The chunks cover the same rows. Any kind may be missing."""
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
        endings = self._endings(activity, csv_line(ids))
        if reference := chunks.get("reference"):
            truths = number_lines(reference.values, ["%.2f"])
            endings = (f"{end[:-1]}{truth}\n" for end, truth in zip(endings, truths, strict=False))
        return "".join(map(str.__add__, numbers, endings))

    def _endings(self, activity: Chunk | None, ids: str) -> Iterator[str]:
        if activity is None:
            return repeat(f",,{ids},\n")
        # NaN is no use as a key, since it does not equal itself.
        classes = np.nan_to_num(activity.values[:, 0], nan=math.inf).tolist()
        endings = {math.inf: f",,{ids},\n"}
        for index in set(classes) - {math.inf}:
            name = self._names.of(activity.calibration_id, int(index))
            endings[index] = f",{csv_line([name])},{ids},\n"
        return map(endings.__getitem__, classes)
