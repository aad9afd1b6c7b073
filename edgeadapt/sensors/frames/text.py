"""Samples as lines of text. `formats.lines` has the grammar; here they are cut from bytes."""

import json
from collections.abc import Sequence

from edgeadapt.formats.line_reader import Form, LineReader
from edgeadapt.formats.lines import MAX_LINE_CHARS, parse_line
from edgeadapt.sensors.frames import FrameParts, Numbering, Sample, are_readings, as_text
from edgeadapt.sensors.frames.config import CLOCKS_HZ, TextFrame, numbering_place, places_of

_CLOCK_MODULUS = 2**32
# So many samples and bytes with no line ending show that they are not pieces of one long line.
_SAMPLES_AS_PROOF, _BYTES_AS_PROOF = 4, 16


class TextDecoder:
    """Over BLE each notification is a line, until a line ending shows that the sensor sends them.

    With no columns, every value is a channel.
    """

    def __init__(
        self,
        frame: TextFrame,
        columns: Sequence[str],
        channels: Sequence[str],
        characteristics: int = 0,
    ) -> None:
        self.reader = LineReader(columns, frame.tag)
        self._frame = frame
        self._columns = columns
        places = [places_of(name, columns)[0] for name in channels]
        self._channels = list(zip(places, frame.scales(channels), strict=True))
        self._number = numbering_place(columns)
        self.numbering = None
        if self._number is not None:
            clock_hz = CLOCKS_HZ.get(columns[self._number].casefold(), 0.0)
            self.numbering = Numbering(
                _CLOCK_MODULUS if clock_hz else frame.counter_wraps_at, clock_hz
            )
        self._characteristics = characteristics
        self._has_line_endings = not characteristics
        self._unproven: list[Sample] | None = []
        self._bytes_seen = self._bad_frames = 0
        self.reset()

    @property
    def bad_frames(self) -> int:
        return self._bad_frames + self.reader.bad_lines

    def reset(self) -> None:
        self.reader.reset()
        self._parts = FrameParts(self._characteristics)
        self._unfinished: dict[int, bytes] = {}
        self._has_begun: set[int] = set()
        self._spoiled = 0

    def feed(self, data: bytes, characteristic: int = 0) -> list[Sample]:
        pending = self._unfinished.get(characteristic, b"") + data
        *lines, unfinished = pending.replace(b"\r", b"\n").split(b"\n")
        self._unfinished[characteristic] = unfinished[: MAX_LINE_CHARS + 1]
        if not self._has_line_endings:
            if not lines or self._unproven is None:
                return self._read_notification(data, characteristic)
            self._has_line_endings = True
            self.reader = LineReader(self._columns, self._frame.tag)
            self.reset()
            self._unfinished[characteristic] = unfinished[: MAX_LINE_CHARS + 1]
        if lines and characteristic not in self._has_begun:
            self._has_begun.add(characteristic)
            if not self._is_whole(lines[0]):
                del lines[0]
        return [sample for line in lines if line for sample in self._read(line, characteristic)]

    def diagnose(self, chunks: Sequence[bytes]) -> str:
        reader, text = self.reader, as_text(chunks)
        if len(reader.forms) > 1 and not reader.form:
            starts = sorted({_quoted(start_of(form)) for form in reader.forms})
            if len(starts) == len(reader.forms) and '""' not in starts:
                return (
                    f"It sends several kinds of line, which start with {', '.join(starts)}. "
                    f"Pick one, as in `text: {{tag: {starts[0]}}}`."
                )
        if reader.forms and not reader.form:
            labels = max((form.labels for form in reader.forms), key=len)
            named = f" ({', '.join(labels)})" if all(labels) else ""
            return (
                f"Its samples have {len(labels)} values{named}, but the config has "
                f"{len(self._columns)} ({', '.join(self._columns)}). "
                + ("Put the labels that you want in `channels`, or name" if named else "Name")
                + " every value in `text: {columns: [...]}`; `edgeadapt probe` writes the entry."
            )
        if not text:
            return ""
        if reader.other_tags and not reader.form:
            starts = sorted(set(map(_quoted, reader.other_tags)))
            return (
                f"No line starts with the tag {_quoted(self._frame.tag or '')}. "
                f"They start with {', '.join(starts)}; correct `tag`."
            )
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        if len(lines) < 2 and len(text) > 80 and not self._characteristics:
            return "Text arrives, but with no line endings. End each sample with `println`."
        example = lines[len(lines) // 2][:60] if lines else ""
        return f"Text arrives, but no readings: {_quoted(example)}. Check the sketch and wiring."

    def _is_whole(self, first_line: bytes) -> bool:
        """Joining mid-line can turn 755 into 55. That is harmless only if no channel is first."""
        line = parse_line(first_line.decode(errors="replace"))
        if line is None or (line.layout.is_bare and len(line.values) < len(self._columns)):
            return False
        starts_with_value = first_line.lstrip()[:1] in b"+-.0123456789"
        return not starts_with_value or min(self._channels, default=(0, 0))[0] > 0

    def _read_notification(self, data: bytes, characteristic: int) -> list[Sample]:
        # A characteristic of fixed length pads its text with zeros.
        samples = self._read(data.partition(b"\0")[0].strip(), characteristic)
        if self._unproven is None:
            return samples
        self._unproven += samples
        self._bytes_seen += len(data)
        if len(self._unproven) < _SAMPLES_AS_PROOF or self._bytes_seen < _BYTES_AS_PROOF:
            return []
        samples, self._unproven = self._unproven, None
        return samples

    def _read(self, line: bytes, characteristic: int) -> list[Sample]:
        if self._characteristics > 1 and self._is_part(line):
            line = b"\t".join(self._parts.add(line, characteristic))
            self._spoil(self._parts.take_spoiled())
        samples = []
        for values, spoiled_before, _ in self.reader.take(line.decode(errors="replace")):
            self._spoiled += spoiled_before
            if not are_readings(values):
                self._spoil(1)
                continue
            number = None if self._number is None else int(values[self._number])
            readings = [values[place] * scale for place, scale in self._channels] or values
            samples.append(Sample(readings, number, self._spoiled))
            self._spoiled = 0
        return samples

    def _is_part(self, text: bytes) -> bool:
        line = parse_line(text.decode(errors="replace"))
        if line is None or line.layout.tag or any(line.layout.labels):
            return False  # Labelled parts are joined by the reader.
        return not self._columns or len(line.values) < len(self._columns)

    def _spoil(self, frames: int) -> None:
        self._bad_frames += frames
        self._spoiled += frames


def start_of(form: Form) -> str:
    """A `tag` that would pick these lines."""
    return form.tag or form.labels[0]


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())
