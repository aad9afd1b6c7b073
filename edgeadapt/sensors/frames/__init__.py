"""Frame decoders, and what they share. They do no I/O: bytes go in and samples come out."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

LARGEST_VALUE = 1e15
"""Past this, or not finite, a value is damage and not a reading."""


class Sample(NamedTuple):
    values: Sequence[float]
    counter: int | None
    spoiled_before: int
    """About how many samples the unreadable bytes just before this one held."""


class Decoder(Protocol):
    bad_frames: int
    counter_modulus: int

    def feed(self, data: bytes) -> list[Sample]: ...

    def reset(self) -> None:
        """Forget any unfinished frame, because the next bytes come from a new connection."""


def are_readings(values: Sequence[float]) -> bool:
    return sum(map(abs, values)) < LARGEST_VALUE
