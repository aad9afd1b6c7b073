"""The band-pass and mains filters for raw EMG, as one causal convolution."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.windows import sliding
from edgeadapt.tracking.samples import Rows

_BAND_HZ = (20.0, 450.0)
_NOTCH_WIDTH_HZ = 4.0
_MEMORY_S = 0.6
HUM_PERIOD_S = 0.1  # A whole number of cycles of both 50 and 60 Hz.


class EmgFilter:
    """Holds back the first 0.1 s, and starts as if that had always been repeating.

    So neither an electrode's offset nor its hum rings through the first window.
    """

    def __init__(self, rate_hz: float, mains_hz: float, columns: int) -> None:
        self._taps = _design(rate_hz, mains_hz)[::-1].copy()
        self._priming_rows = max(1, round(HUM_PERIOD_S * rate_hz))
        self._kept = np.empty((0, columns))
        self._primed = False

    def push(self, rows: Rows) -> Rows:
        pool = np.ascontiguousarray(np.concatenate([self._kept, rows]))
        memory = len(self._taps) - 1
        if not self._primed and len(pool) >= self._priming_rows:
            pool = np.concatenate([pool[np.arange(-memory, 0) % self._priming_rows], pool])
            self._primed = True
        self._kept = pool[-memory:].copy()
        return self._taps @ sliding(pool, len(self._taps))


@lru_cache(maxsize=8)
def _design(rate_hz: float, mains_hz: float) -> NDArray[np.float64]:
    """The impulse response of Butterworth edges and notches, each only if the rate holds it."""
    length = max(8, round(_MEMORY_S * rate_hz))
    s = 1j * np.tan(np.pi * np.fft.rfftfreq(8 * length))

    def warped(frequency_hz: float) -> float:
        return np.tan(np.pi * frequency_hz / rate_hz)

    low = warped(min(_BAND_HZ[0], rate_hz / 10))
    response = s**2 / (s**2 + np.sqrt(2) * low * s + low**2)
    if _BAND_HZ[1] < rate_hz / 2:
        high = warped(_BAND_HZ[1])
        response *= high**2 / (s**2 + np.sqrt(2) * high * s + high**2)
    hums_hz = np.arange(mains_hz, min(rate_hz / 2 - _NOTCH_WIDTH_HZ, _BAND_HZ[1] + 1), mains_hz)
    for hum_hz in hums_hz:
        width = warped(hum_hz + _NOTCH_WIDTH_HZ / 2) - warped(hum_hz - _NOTCH_WIDTH_HZ / 2)
        response *= (s**2 + warped(hum_hz) ** 2) / (s**2 + width * s + warped(hum_hz) ** 2)
    taps = np.fft.irfft(response)[:length]

    # Cutting the response short spoils its zeros, and an offset can be 10,000 times the signal.
    phases = 2 * np.pi * np.outer(np.arange(length), hums_hz) / rate_hz
    blocked = np.column_stack([np.ones(length), np.cos(phases), np.sin(phases)])
    return taps - blocked @ np.linalg.lstsq(blocked, taps)[0]
