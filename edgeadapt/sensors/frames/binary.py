"""Fixed-size binary frames, found by their sync bytes and kept only if their checks hold."""

import re
import struct
from collections.abc import Sequence

from edgeadapt.sensors.frames import FrameParts, Numbering, Sample, are_readings, as_text
from edgeadapt.sensors.frames.config import (
    CHECKSUMS,
    CLOCKS_HZ,
    STRUCT_CODES,
    BinaryField,
    BinaryFrame,
    numbering_place,
    places_of,
)

_FEWEST_FRAMES = 3
_LATEST_CHECKSUM_FROM = 8


class BinaryDecoder:
    """Without sync bytes, a notification holds whole frames, or one of the parts of a frame."""

    def __init__(
        self, frame: BinaryFrame, channels: Sequence[str], characteristics: int = 0
    ) -> None:
        self._channels = channels
        self._characteristics = characteristics
        self.bad_frames = 0
        self._frame = frame
        self._size = frame.size
        self._fields = _FieldReader(frame, channels)
        self._fields_end = frame.fields_end
        self._syncs = (frame.sync, *frame.other_syncs)
        self._any_sync = re.compile(b"|".join(map(re.escape, self._syncs)))
        self._footer_mask = int.from_bytes(frame.footer_mask or b"\xff" * len(frame.footer))
        self._footer = int.from_bytes(frame.footer) & self._footer_mask
        # With no checksum, only the start of the next frame shows that this one lost no bytes.
        self._needed = self._size + (0 if frame.checksum else len(frame.sync))
        self.numbering = self._fields.numbering
        self.reset()

    def reset(self) -> None:
        self._unfinished = b""
        self._parts = FrameParts(self._characteristics)
        self._skipped_bytes = 0
        self._spoiled = 0

    def feed(self, data: bytes, characteristic: int = 0) -> list[Sample]:
        if self._characteristics > 1 and not self._frame.sync:
            if len(data) < self._size:
                data = b"".join(self._parts.add(data, characteristic))
            else:
                self._parts.give_way()
            self._spoil(self._parts.take_spoiled())
        if not self._frame.sync and len(data) % self._size:
            self._spoil(len(data) // self._size + 1)
            return []
        data = self._unfinished + data
        samples: list[Sample] = []
        start = 0
        while len(data) - start >= self._needed:
            if self._is_frame(data, start):
                self._skipped_bytes = 0
                if data.startswith(self._frame.sync, start):
                    samples += self._samples(data, start)
                start += self._size
            else:
                start += self._skip(data, start)
        self._unfinished = data[start:]
        return samples

    def diagnose(self, chunks: Sequence[bytes]) -> str:
        if as_text(chunks):
            return "It sends text, but the config describes `binary` frames. Use `text` instead."
        sizes = sorted({len(chunk) for chunk in chunks if len(chunk) % self._size})
        if sizes and not self._frame.sync:
            return (
                f"Its notifications have {' or '.join(map(str, sizes[:3]))} bytes, but `binary` "
                f"describes {self._size}. Correct `fields`, or list in `notify` every "
                "characteristic that holds a part of the frame."
            )
        return checksum_advice(self._frame, self._channels, chunks)

    def _is_frame(self, data: bytes, start: int) -> bool:
        frame, end = self._frame, start + self._size
        footer_start = end - len(frame.footer)
        if not data.startswith(self._syncs, start):
            return False
        if int.from_bytes(data[footer_start:end]) & self._footer_mask != self._footer:
            return False
        if not frame.checksum:
            return data.startswith(self._syncs, end)
        fields_end = start + self._fields_end
        computed = CHECKSUMS[frame.checksum].compute(data[start + frame.checksum_from : fields_end])
        return computed == int.from_bytes(data[fields_end:footer_start], frame.byte_order)

    def _skip(self, data: bytes, start: int) -> int:
        """How far it is to the next place where a frame could start."""
        if not self._frame.sync:
            count = self._size
        elif found := self._any_sync.search(data, start + 1):
            count = found.start() - start
        else:
            count = len(data) - len(self._frame.sync) + 1 - start
        counted = -(-self._skipped_bytes // self._size)
        self._skipped_bytes += count
        self._spoil(-(-self._skipped_bytes // self._size) - counted)
        return count

    def _spoil(self, frames: int) -> None:
        self.bad_frames += frames
        self._spoiled += frames * self._fields.samples_per_frame

    def _samples(self, data: bytes, start: int) -> list[Sample]:
        samples = self._fields.read(data, start, self._spoiled)
        if all(are_readings(sample.values) for sample in samples):
            self._spoiled = 0
            return samples
        self._spoil(1)
        return []


class _FieldReader:
    def __init__(self, frame: BinaryFrame, channels: Sequence[str]) -> None:
        columns = frame.columns
        fields = [field for field in frame.fields for _ in field.names * field.repeat]
        scales = [s for field in frame.fields for s in field.scales(field.names) * field.repeat]
        self._struct = struct.Struct(frame.struct_format)
        self._byte_order = frame.byte_order
        self._signs_of_24_bit = [
            (place, field.type == "int24")
            for place, field in enumerate(fields)
            if field.type in ("int24", "uint24")
        ]
        self._samples = [
            [(place, scales[place]) for place in places]
            for places in zip(*(places_of(name, columns) for name in channels), strict=True)
        ]
        self.samples_per_frame = len(self._samples)
        place = numbering_place(columns)
        self.numbering = None if place is None else self._numbering(columns[place], fields[place])
        self._number = place if self.numbering else None

    def _numbering(self, name: str, field: BinaryField) -> Numbering | None:
        clock_hz = CLOCKS_HZ.get(name.casefold(), 0.0)
        # One time for several samples does not show which of them were lost.
        if not field.type or field.type == "float32" or (clock_hz and self.samples_per_frame > 1):
            return None
        modulus = 256 ** struct.calcsize("<" + STRUCT_CODES[field.type])
        return Numbering(modulus * self.samples_per_frame, clock_hz)

    def read(self, data: bytes, start: int, spoiled: int) -> list[Sample]:
        """The counter on the wire counts frames; that of the result counts samples."""
        raw = list(self._struct.unpack_from(data, start))
        for place, signed in self._signs_of_24_bit:
            raw[place] = int.from_bytes(raw[place], self._byte_order, signed=signed)
        first = None if self._number is None else raw[self._number] * self.samples_per_frame
        return [
            Sample(
                [raw[place] * scale for place, scale in places],
                None if first is None else first + index,
                0 if index else spoiled,
            )
            for index, places in enumerate(self._samples)
        ]


def checksum_advice(frame: BinaryFrame, channels: Sequence[str], chunks: Sequence[bytes]) -> str:
    """Which checksum would fit, if frames fail only that check. Otherwise empty."""

    def fits(**changes: object) -> bool:
        decoder = BinaryDecoder(frame.model_copy(update=changes), channels)
        samples = sum(len(decoder.feed(chunk)) for chunk in chunks)
        frames = sum(map(len, chunks)) // frame.size
        return samples >= _FEWEST_FRAMES and decoder.bad_frames <= frames // 4 + 1

    if not frame.checksum or fits():
        return ""
    size = CHECKSUMS[frame.checksum].size
    mask = bytes(size) + (frame.footer_mask or b"\xff" * len(frame.footer))
    if not fits(checksum=None, footer=bytes(size) + frame.footer, footer_mask=mask):
        return ""
    remedies = (
        f"They fit `checksum: {name}` with `checksum_from: {start}`."
        for name, checksum in CHECKSUMS.items()
        for start in range(min(_LATEST_CHECKSUM_FROM + 1, frame.fields_end))
        if checksum.size == size and fits(checksum=name, checksum_from=start)
    )
    otherwise = "Check `checksum`, `checksum_from` and `byte_order`."
    return f"Only the frames' checksum is wrong. {next(remedies, otherwise)}"
