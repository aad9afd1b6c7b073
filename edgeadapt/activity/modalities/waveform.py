"""Hand-made features of movement, over (windows, channels, rows) with the means taken out."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from edgeadapt.tracking.samples import Rows

_QUANTILES = np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])
_BAND_CENTRES_HZ = np.geomspace(0.3, 10, 11)
_BAND_WIDTH = 0.2  # In the logarithm of frequency.
_LAGS_S = np.arange(1, 14) * 0.12
_STRIDE_S = (0.3, 2.0)
_NOISE = 3e-3


class Waveform:
    """Brisk movement should be about 1 in size."""

    def __init__(self, movement: Rows) -> None:
        self._movement = movement
        self._shape, self._size = standardised(movement)
        self._slope, self._speed = standardised(np.diff(self._shape, axis=2))

    def features(self, rate_hz: float) -> Rows:
        """Size, shape, spectrum and rhythm of each channel."""
        movement, size = self._movement, self._size
        quantiles = np.sort(movement, axis=2)[..., (_QUANTILES * movement.shape[2]).astype(int)]
        power = band_powers(movement, rate_hz)
        parts = [
            np.log(size),
            np.sqrt(size),
            np.log(self._speed + 0.03),
            *moments(self._shape),
            *moments(self._slope),
            np.arcsinh(5 * quantiles),
            quantiles / size[..., None],
            np.log(power + 1e-7),
            np.sqrt(power / (power.sum(axis=2, keepdims=True) + 1e-7)),
            *_rhythm(self._shape, rate_hz),
        ]
        return np.concatenate([part.reshape(len(movement), -1) for part in parts], axis=1)

    def coupling(self) -> Rows:
        """How each channel moves with the one before it: together, ahead of it, or lopsidedly."""
        shape, slope = self._shape, self._slope
        other = np.roll(shape, 1, axis=1)
        together = shape * other
        means = [
            mean_product(shape, other),
            mean_product(slope, np.roll(slope, 1, axis=1)),
            mean_product(slope, other[..., 1:] + other[..., :-1]) / 2,
            mean_product(together, shape),
            mean_product(together, other),
        ]
        return np.arcsinh(np.concatenate(means, axis=1))


def mean_product(first: Rows, second: Rows) -> Rows:
    """Over time. Several times faster than multiplying, then taking the mean."""
    return np.vecdot(first, second) / first.shape[2]


def standardised(movement: Rows) -> tuple[Rows, Rows]:
    """The movement at unit size, and its size. Sensor noise is not blown up."""
    size = np.sqrt(mean_product(movement, movement) + _NOISE**2)
    return movement / size[..., None], size


def moments(shape: Rows) -> tuple[Rows, Rows]:
    """Skewness and kurtosis, with their long tails pulled in."""
    squares = shape * shape
    return np.arcsinh(mean_product(squares, shape)), np.log(mean_product(squares, squares) + 0.1)


def band_powers(movement: Rows, rate_hz: float) -> Rows:
    taper, bands = _taper_and_bands(movement.shape[2], rate_hz)
    return _power(np.fft.rfft(movement * taper)) @ bands


@lru_cache(maxsize=8)
def _taper_and_bands(length: int, rate_hz: float) -> tuple[Rows, Rows]:
    frequencies_hz = np.maximum(np.fft.rfftfreq(length, 1 / rate_hz), 0.1)
    offsets = np.log(frequencies_hz[:, None] / _BAND_CENTRES_HZ) / _BAND_WIDTH
    return np.hanning(length) / length, np.exp(-(offsets**2) / 2)


def _power(spectrum: NDArray[np.complex128]) -> Rows:
    return spectrum.real**2 + spectrum.imag**2


def _rhythm(shape: Rows, rate_hz: float) -> tuple[Rows, Rows]:
    length = shape.shape[2]
    correlation = np.fft.irfft(_power(np.fft.rfft(shape, 2 * length)))[..., :length] / length
    lags = np.minimum(np.round(_LAGS_S * rate_hz).astype(int), length - 1)
    shortest, longest = (min(int(lag_s * rate_hz), length - 1) for lag_s in _STRIDE_S)
    return correlation[..., lags].mean(axis=1), correlation[..., shortest : longest + 1].max(axis=2)
