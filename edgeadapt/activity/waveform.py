"""Hand-made features of movement, over (windows, channels, rows) with the means taken out."""

import numpy as np

from edgeadapt.tracking.samples import Rows

_QUANTILES = np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])
_BAND_CENTRES_HZ = np.geomspace(0.3, 10, 11)
_BAND_WIDTH = 0.2  # In the logarithm of frequency.
_LAGS_S = np.arange(1, 14) * 0.12
_STRIDE_S = (0.3, 2.0)
_NOISE = 3e-3


def standardised(movement: Rows) -> tuple[Rows, Rows]:
    """The movement at unit size, and its size. Sensor noise is not blown up."""
    size = np.sqrt((movement * movement).mean(axis=2) + _NOISE**2)
    return movement / size[..., None], size


def waveform_features(movement: Rows, rate_hz: float) -> Rows:
    """Size, shape, spectrum and rhythm of each channel. Brisk movement should be about 1."""
    shape, size = standardised(movement)
    slope, speed = standardised(np.diff(shape, axis=2))
    length = movement.shape[2]
    quantiles = np.sort(movement, axis=2)[..., (_QUANTILES * length).astype(int)]
    power = band_powers(movement, rate_hz)
    parts = [
        np.log(size),
        np.sqrt(size),
        np.log(speed + 0.03),
        *moments(shape),
        *moments(slope),
        np.arcsinh(5 * quantiles),
        quantiles / size[..., None],
        np.log(power + 1e-7),
        np.sqrt(power / (power.sum(axis=2, keepdims=True) + 1e-7)),
        *_rhythm(shape, rate_hz),
    ]
    return np.concatenate([part.reshape(len(movement), -1) for part in parts], axis=1)


def coupling_features(movement: Rows) -> Rows:
    """How each channel moves with the one before it: together, ahead of it, or lopsidedly."""
    shape = standardised(movement)[0]
    slope = standardised(np.diff(shape, axis=2))[0]
    other, other_slope = np.roll(shape, 1, axis=1), np.roll(slope, 1, axis=1)
    products = [
        shape * other,
        slope * other_slope,
        slope * (other[..., 1:] + other[..., :-1]) / 2,
        shape * shape * other,
        shape * other * other,
    ]
    return np.arcsinh(np.concatenate([each.mean(axis=2) for each in products], axis=1))


def moments(shape: Rows) -> tuple[Rows, Rows]:
    """Skewness and kurtosis, with their long tails pulled in."""
    squares = shape * shape
    return np.arcsinh((squares * shape).mean(axis=2)), np.log((squares**2).mean(axis=2) + 0.1)


def band_powers(movement: Rows, rate_hz: float) -> Rows:
    length = movement.shape[2]
    spectrum = np.abs(np.fft.rfft(movement * np.hanning(length)) / length) ** 2
    frequencies_hz = np.maximum(np.fft.rfftfreq(length, 1 / rate_hz), 0.1)
    offsets = np.log(frequencies_hz[:, None] / _BAND_CENTRES_HZ) / _BAND_WIDTH
    return spectrum @ np.exp(-(offsets**2) / 2)


def _rhythm(shape: Rows, rate_hz: float) -> tuple[Rows, Rows]:
    length = shape.shape[2]
    correlation = np.fft.irfft(np.abs(np.fft.rfft(shape, 2 * length)) ** 2)[..., :length] / length
    lags = np.minimum(np.round(_LAGS_S * rate_hz).astype(int), length - 1)
    shortest, longest = (min(int(lag_s * rate_hz), length - 1) for lag_s in _STRIDE_S)
    return correlation[..., lags].mean(axis=1), correlation[..., shortest : longest + 1].max(axis=2)
