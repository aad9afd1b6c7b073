"""The method of the model `stretch`: no weights, only the channels' mean place in their spans.

It serves any sensor on any hinge joint, and knows nothing of degrees until it has examples.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgeadapt.angle.method import Bends, Fit
from edgeadapt.angle.movement import extremes
from edgeadapt.angle.settings import Uncertainty
from edgeadapt.angle.windows import interpolating_weights
from edgeadapt.compute.backend import Floats
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.tracking.samples import Rows

MAX_CHANNELS = 16
_TAPS_S = (0.07, 0.0)
_ERROR_SHARE = 0.08
"""Of the range: how far a straight line through its ends lies from the public sensors' curves."""
_SPIKE_SHARE = 0.01
_NOISE_WEIGHTS = (200.0, 5.0)


def is_untrained(model: ModelFile) -> bool:
    return model.header.settings.get("method") == "untrained"


def unit_scale(readings: Rows) -> Rows:
    """Takes the clearest channel's span to nearly 1, and noisier ones' to less."""
    spans, noises = np.zeros((2, readings.shape[1]))
    for channel, column in enumerate(readings.T):
        known = column[np.isfinite(column)]
        if len(known) > 2 and known.min() < known.max():
            spans[channel] = np.ptp(extremes(known, _SPIKE_SHARE)) or np.ptp(known)
            noises[channel] = np.minimum(np.abs(np.diff(known, 2)), spans[channel]).mean()
    if not spans.any():
        return np.ones(len(spans))
    # Mere noise must stay small, or it would pass for movement.
    scale, clarity = (
        1 / np.where(spans > 0, spans + each * noises, np.inf) for each in _NOISE_WEIGHTS
    )
    return np.where(spans > 0, scale * (spans * clarity).max() / (spans * scale).max(), 1)


class Untrained:
    taps_s: Sequence[float] = _TAPS_S
    uncertainty = Uncertainty(floor_deg=3, curve_scale=1.5, range_scale=2)
    typical_span = 1.0

    def __init__(self, channels: int, rate_hz: float) -> None:
        if channels > MAX_CHANNELS:
            raise EdgeAdaptError(
                f"The model stretch reads up to {MAX_CHANNELS} channels, not {channels}. "
                "Name only those that cross the joint."
            )
        self.rate_hz, self.signs = rate_hz, np.ones(channels)
        self.tap_weights = interpolating_weights(np.array(_TAPS_S), rate_hz, smooth=True)

    def fit(self, bends: Bends) -> Fit:
        floor, ceiling = extremes(bends.smooth[bends.moving])
        spans = np.where(bends.usable, ceiling - floor, np.nan)
        return Fit(
            offset=floor,
            gain=1 / spans,
            order=np.arange(len(floor)),
            context=(np.nan_to_num(spans) ** 2).astype(np.float32),
            range_deg=np.array([0.0, 90.0]),
            range_error_deg=np.full(2, np.inf),
            floor=floor,
            ceiling=ceiling,
        )

    def with_range(self, fit: Fit, range_deg: Rows, error_deg: Rows) -> Fit:
        return replace(fit, range_deg=range_deg, range_error_deg=error_deg)

    def tune(self, fit: Fit, bends: Bends) -> None:
        return None

    def novelty(self, fit: Fit) -> float:
        return 1.0

    def regress(self, fit: Fit, inputs: Floats, present: Floats) -> Floats:
        weights = fit.context[:, None] * present
        outputs = np.empty((len(_TAPS_S) + 1, inputs.shape[2]), np.float32)
        outputs[:-1] = (inputs * weights).sum(axis=1) / (weights.sum(axis=0) + 1e-12)
        outputs[-1] = np.log(_ERROR_SHARE * np.abs(fit.range_deg[1] - fit.range_deg[0]))
        return outputs
