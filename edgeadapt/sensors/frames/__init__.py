"""Frame decoders, and what they share. They do no I/O: bytes go in and samples come out."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

LARGEST_VALUE = 1e15
"""Past this, or not finite, a value is damage and not a reading."""


class Sample(NamedTuple):
    values: Sequence[float]
    number: int | None
    """The frame's counter or clock, if it has one."""
    spoiled_before: int
    """About how many samples the unreadable bytes just before this one held."""


class Numbering(NamedTuple):
    """What `Sample.number` means."""

    modulus: int
    clock_hz: float = 0.0
    """Zero for a counter."""


class Decoder(Protocol):
    @property
    def bad_frames(self) -> int: ...

    @property
    def numbering(self) -> Numbering | None: ...

    def feed(self, data: bytes, characteristic: int = 0) -> list[Sample]:
        """`characteristic` is the place in `ble.notify` of the one that brought the data."""

    def reset(self) -> None:
        """Forget any unfinished frame, because the next bytes come from a new connection."""

    def diagnose(self, chunks: Sequence[bytes]) -> str:
        """Why these, the latest fed, gave no sample, and the remedy. Empty if they are noise."""


class FrameParts:
    """Joins a frame that is sent in parts, one from each of several BLE characteristics."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._parts: dict[int, bytes] = {}
        self._is_in_step = False
        self._spoiled = 0

    def add(self, part: bytes, characteristic: int) -> list[bytes]:
        """All the parts in order, once this one completes them. The first starts a new frame."""
        if characteristic == 0 or characteristic in self._parts:
            # Subscriptions start one by one, so the first frames are incomplete with nothing lost.
            self._spoiled += bool(self._parts) and self._is_in_step
            self._parts = {}
        self._parts[characteristic] = part
        if len(self._parts) < self._count:
            return []
        parts, self._parts, self._is_in_step = self._parts, {}, True
        return [parts[place] for place in range(self._count)]

    def give_way(self) -> None:
        """A whole frame has come, so what seemed to be parts were frames cut short."""
        self._spoiled += len(self._parts)
        self._parts = {}

    def take_spoiled(self) -> int:
        spoiled, self._spoiled = self._spoiled, 0
        return spoiled


def as_text(chunks: Sequence[bytes]) -> str:
    """Empty unless nearly all of it is printable, which bytes at a wrong baud rate are not."""
    text = b"".join(chunk.rstrip(b"\0") for chunk in chunks).decode(errors="replace")
    odd = sum(char == "\ufffd" or not (char.isprintable() or char in "\t\r\n") for char in text)
    return text if 10 * odd < len(text) else ""


def are_readings(values: Sequence[float]) -> bool:
    return sum(map(abs, values)) < LARGEST_VALUE
