"""Lines of numbers, bare or labelled as for the Arduino serial plotter."""

import re
from collections.abc import Sequence

from edgeadapt.sensors.frames import Sample, are_readings
from edgeadapt.sensors.frames.config import COUNTER, TextFrame, places_of

MAX_LINE_BYTES = 2048

_BARE_CHARACTERS = b"0123456789+-.eE,; \t"
_PART = re.compile(
    rb"[ \t]*+(?:([A-Za-z_][^:=,;\t]{0,63}+)[:=][ \t]*+)?"
    rb"([-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?)(?:[ \t,;]++|\Z)"
)
_HEADER_SEPARATORS = re.compile(rb"[ \t,;:]+")
_DECIMAL_COMMA = re.compile(rb"(?<=\d),(?=\d)")
_MESSAGE = re.compile(
    rb"[\t -/:-~]*"
)  # Printable, and with no digit: it cannot have been a sample.


class TextDecoder:
    def __init__(self, frame: TextFrame, columns: Sequence[str], channels: Sequence[str]) -> None:
        self.bad_frames = 0
        self.counter_modulus = frame.counter_wraps_at
        self._scale = frame.scale
        self._columns = [name.casefold().encode() for name in columns]
        self._channels = [places_of(name, columns)[0] for name in channels]
        self._counter = next(iter(places_of(COUNTER, columns)), None)
        self._header: list[bytes] = []
        self.reset()

    def reset(self) -> None:
        self._unfinished = b""
        self._spoiled = 0
        # Joining mid-line can turn 755 into 55. That is harmless only if no channel comes first.
        self._mid_line = 0 in self._channels

    def feed(self, data: bytes) -> list[Sample]:
        *lines, unfinished = (self._unfinished + data).replace(b"\r", b"\n").split(b"\n")
        self._unfinished = unfinished[: MAX_LINE_BYTES + 1]
        samples = []
        for line in lines:
            values = self._values(line) if 0 < len(line) <= MAX_LINE_BYTES else None
            if values is None:
                if line:
                    self._note_other_line(line[: MAX_LINE_BYTES + 1])
            elif not self._mid_line:
                counter = None if self._counter is None else int(values[self._counter])
                readings = [values[column] * self._scale for column in self._channels]
                samples.append(Sample(readings, counter, self._spoiled))
                self._spoiled = 0
            self._mid_line = False
        return samples

    def _values(self, line: bytes) -> list[float] | None:
        """The line's values, in the order of the columns."""
        if b";" in line:
            line = _DECIMAL_COMMA.sub(b".", line)
        if line.translate(None, _BARE_CHARACTERS):
            labels, values = _labelled_parts(line)
        else:
            labels, values = self._header, _bare_values(line)
        ordered = self._in_column_order(labels, values) if labels else values
        return ordered if len(ordered) == len(self._columns) and are_readings(ordered) else None

    def _in_column_order(self, labels: list[bytes], values: list[float]) -> list[float]:
        if len(labels) != len(values):
            return []
        by_label = dict(zip(labels, values, strict=True))
        if all(column in by_label for column in self._columns):
            return [by_label[column] for column in self._columns]
        in_place = zip(labels, self._columns, strict=False)
        return values if all(a == b or a not in self._columns for a, b in in_place) else []

    def _note_other_line(self, line: bytes) -> None:
        words = _HEADER_SEPARATORS.split(line.strip(b" \t,;:").lower())
        if set(self._columns) <= set(words) and all(word[:1].isalpha() for word in words):
            self._header = words
        elif not self._mid_line and not _MESSAGE.fullmatch(line):
            self.bad_frames += 1
            self._spoiled += 1


def _bare_values(line: bytes) -> list[float]:
    try:
        return list(map(float, line.replace(b",", b" ").replace(b";", b" ").split()))
    except ValueError:
        return []


def _labelled_parts(line: bytes) -> tuple[list[bytes], list[float]]:
    labels, values, position = [], [], 0
    while position < len(line):
        if not (part := _PART.match(line, position)):
            return [], []
        labels.append((part[1] or b"").strip().lower())
        values.append(float(part[2]))
        position = part.end()
    return labels, values
