"""Watching the raw readings for faulty channels, and for a sensor that nobody is wearing."""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from edgeadapt.activity.modalities.modality import PARTS, Modality
from edgeadapt.kinds import Json
from edgeadapt.tracking.estimator import Occurrence
from edgeadapt.tracking.samples import Rows, Signal

_PIECES_BETWEEN_LIFE_CHECKS = 20
# Noise is told from life over one piece, and over runs of this many.
_SLOW_PIECES = 10
# The variance that noise may show, over what its fastest changes predict, before sampling error.
_NOISE_MARGIN = 1.3
_STANDARD_ERRORS = 4.0


class SensorWatch:
    """Judges pieces of a fixed length, so its findings do not depend on how rows are cut."""

    def __init__(self, modality: Modality, signal: Signal, names: Sequence[str]) -> None:
        self._modality, self._signal, self._names = modality, signal, names
        self._length = modality.piece_rows(signal.rate_hz)
        self._factors = modality.unit_factors(signal)
        self._waiting: Rows = np.empty((0, len(names)))
        self.faults: dict[int, str] = {}
        """The reason for each faulty channel."""
        self._last_faulty: dict[int, int] = {}
        self._pieces_seen = 0
        self._vitals: deque[Rows] = deque(maxlen=round(modality.lifeless_s / modality.piece_s))

    def push(self, rows: Rows) -> Iterator[Occurrence]:
        """As each occurrence is yielded, `faults` is as it stood at that row."""
        first_row, pool = (
            self._length - len(self._waiting) - 1,
            np.concatenate([self._waiting, rows]),
        )
        whole = len(pool) // self._length * self._length
        self._waiting = pool[whole:]
        if not whole:
            return
        pieces = pool[:whole].reshape(-1, self._length, pool.shape[1])
        with np.errstate(all="ignore"):  # Holes and garbled frames show no fault, and no noise.
            faults, vitals = self._modality.inspect(pieces * self._factors, self._signal.rate_hz)
        for index, codes in enumerate(faults.tolist()):
            row = first_row + index * self._length
            self._pieces_seen += 1
            if self.faults or any(codes):
                yield from self._changes(codes, row)
            self._vitals.append(vitals[index])
            if self._pieces_seen % _PIECES_BETWEEN_LIFE_CHECKS == 0 and self._is_lifeless():
                ago_s = self._modality.lifeless_s
                reason = f"The sensor has given only noise for {ago_s / 60:g} minutes. Put it on."
                yield Occurrence("removed", row, {"reason": reason, "ago_s": ago_s})

    def _changes(self, codes: Sequence[int], row: int) -> Iterator[Occurrence]:
        for channel, code in enumerate(codes):
            details: Json = {"channel": self._names[channel], "usable": not code, "reason": ""}
            if code:
                self._last_faulty[channel] = self._pieces_seen
                if channel not in self.faults:
                    details["reason"] = self.faults[channel] = self._modality.faults[code - 1]
                    yield Occurrence("channel", row, details)
            elif channel in self.faults and (
                self._pieces_seen - self._last_faulty[channel] >= self._modality.pieces_to_recover
            ):
                del self.faults[channel]
                yield Occurrence("channel", row, details)

    def _is_lifeless(self) -> bool:
        """An F test. A body sways, breathes and twitches, so its slow changes are larger than its
        fast ones predict. A steady drift, as from temperature, is no sign of life."""
        if not self._vitals or len(self._vitals) != self._vitals.maxlen:
            return False
        vitals = np.array(self._vitals)
        if not np.isfinite(vitals).all():
            return False
        means, noise = vitals.mean(axis=1), vitals.var(axis=1, ddof=1).mean(axis=0) / PARTS
        time = np.linspace(-1, 1, len(means))
        means -= means.mean(axis=0) + np.outer(time, time @ means / (time @ time))
        for run in (1, _SLOW_PIECES):
            slow = means.reshape(-1, run, means.shape[1]).mean(axis=1)
            ratio = _NOISE_MARGIN + _STANDARD_ERRORS * np.sqrt(2 / len(slow))
            if (slow.var(axis=0) > ratio * (noise / run + self._modality.vital_floor**2)).any():
                return False
        return True
