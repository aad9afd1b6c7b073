"""From the network's outputs to flexion, its uncertainty and its velocity."""

import numpy as np

from edgeadapt.angle.frozen import Fit
from edgeadapt.angle.settings import MAX_FLEXION_DEG, AngleSettings
from edgeadapt.compute.backend import Floats
from edgeadapt.tracking.samples import Rows

VELOCITY_OVER_S = 0.07
MIN_PRESENT_SHARE = 0.4
"""Of the calibration's summed span, that the working channels must carry."""


class Readout:
    """All that is linear in the outputs is one matrix product: a live block's cost is its calls."""

    def __init__(self, settings: AngleSettings, fit: Fit) -> None:
        lags_s, bound = np.array(settings.network.taps_s), settings.uncertainty
        earlier = np.abs(lags_s[:-1] - VELOCITY_OVER_S).argmin()
        *at_taps, log_error, one = np.eye(len(lags_s) + 2)
        position, (low_deg, high_deg) = at_taps[-1], fit.range_deg
        low_error_deg, high_error_deg = bound.range_scale * fit.range_error_deg
        forms = np.array(
            [
                low_deg * one + (high_deg - low_deg) * position,
                np.zeros_like(one),  # The uncertainty's place.
                (high_deg - low_deg) * (position - at_taps[earlier]) / lags_s[earlier],
                low_error_deg * (one - position),
                high_error_deg * position,
                log_error,
            ]
        )
        self._weights, self._biases = forms[:, :-1], forms[:, -1:]
        self._bound, self._range_deg = bound, abs(high_deg - low_deg)
        self._fit, self._earlier_s, self._least_deg = fit, lags_s[earlier], fit.least_deg
        shares = fit.spans / fit.spans.sum() / np.bincount(fit.order)
        self._shares = shares[fit.order].astype(np.float32)

    def values(self, outputs: Floats, present: Floats, doubt: float) -> Rows:
        """(count, 3). `doubt` is the drift follower's, as a share of the range."""
        forms = self._weights @ outputs + self._biases
        if self._fit.knots_deg.size:
            earlier_deg = self._fit.corrected(forms[0] - forms[2] * self._earlier_s)
            forms[0] = self._fit.corrected(forms[0])
            forms[2] = (forms[0] - earlier_deg) / self._earlier_s
        forms[5] = self._bound.curve_scale * np.exp(forms[5])
        forms[1] = np.hypot.reduce(forms[3:]) + (self._bound.floor_deg + self._range_deg * doubt)
        forms[:2] = np.minimum(np.maximum(forms[:2], self._least_deg), MAX_FLEXION_DEG)
        return np.where(self._shares @ present < MIN_PRESENT_SHARE, np.nan, forms[:3]).T
