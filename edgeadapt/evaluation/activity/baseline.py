"""The classical baseline: textbook features and shrinkage LDA, with no pre-training."""

from collections.abc import Callable

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from edgeadapt.activity.settings import Sensor
from edgeadapt.activity.windows import Indices, Windows
from edgeadapt.tracking.samples import Rows

_BANDS = 8


def classify_classically(
    sensor: Sensor, examples: Windows, labels: Indices, windows: Windows
) -> Indices:
    describe = _FEATURES[sensor]
    known, asked = describe(examples), describe(windows)
    classes, counts = np.unique(labels, return_counts=True)
    if len(classes) > 1 and counts.min() >= 3:
        lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
        return lda.fit(known, labels).predict(asked)
    # One or two examples give no covariance, so take the nearest class mean.
    scales = known.std(axis=0) + 1e-9
    means = np.stack([known[labels == each].mean(axis=0) for each in classes])
    squares = [(((asked - mean) / scales) ** 2).sum(axis=1) for mean in means]
    return classes[np.argmin(squares, axis=0)]


def _muscle_features(windows: Windows) -> Rows:
    """Mean absolute value, waveform length and deviation."""
    lengths = np.abs(np.diff(windows, axis=1)).mean(axis=1)
    return np.log(np.hstack([np.abs(windows).mean(axis=1), lengths, windows.std(axis=1)]) + 1e-3)


def _movement_features(windows: Windows) -> Rows:
    """Moments, percentiles, band powers and correlations between axes."""
    mean, deviation = windows.mean(axis=1), windows.std(axis=1) + 1e-9
    movement = windows - mean[:, None]
    shape = movement / deviation[:, None]
    squares = shape * shape
    power = np.abs(np.fft.rfft(movement, axis=1)) ** 2
    edges = np.unique(np.geomspace(1, power.shape[1], _BANDS + 1).astype(int))[:-1]
    return np.hstack(
        [
            mean,
            np.log(deviation),
            (squares * shape).mean(axis=1),
            np.log((squares * squares).mean(axis=1) + 1e-9),
            *np.percentile(windows, [10, 25, 50, 75, 90], axis=1),
            np.log(np.add.reduceat(power, edges, axis=1) + 1e-6).reshape(len(windows), -1),
            (shape * np.roll(shape, 1, axis=2)).mean(axis=1),
        ]
    )


_FEATURES: dict[Sensor, Callable[[Windows], Rows]] = {
    "imu": _movement_features,
    "emg": _muscle_features,
    "emg_envelope": _muscle_features,
    # A pad's baseline differs between wearings by more than the signal.
    "pad": lambda windows: _movement_features(windows - windows.mean(axis=1, keepdims=True)),
}
