"""The text of an export: the lines above the header, the header, and the rows."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from edgeadapt.kinds import STRAIGHT_INTERIOR_DEG
from edgeadapt.store.chunks import Chunk
from edgeadapt.store.schema import CHUNK_TABLES
from edgeadapt.store.wearings import ActivityNames
from edgeadapt.study.sheets import csv_line
from edgeadapt.tracking.samples import Rows, Signal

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
