"""Which readings can come from the wearing that was calibrated."""

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle.frozen import Fit
from edgeadapt.angle.quality import PLAUSIBLE_SPANS
from edgeadapt.tracking.samples import Rows

# How far below anything calibrated every channel must be for the pad to be off, in typical spans.
# Straightening a bent arm lowers the strongest channel further, but never the others.
SLACK_SPANS = 0.55
_SLACK_SPANS_OF_A_LONE_CHANNEL = 1.5
# No bend lifts even the weakest channel this far above the calibration: it is not that wearing.
_OVERSTRETCH_SPANS = 1.5


class Limits:
    """Of levels: readings with their drift taken out."""

    def __init__(self, fit: Fit, typical_span: float) -> None:
        is_lone = fit.usable.sum() == 1
        slack_spans = _SLACK_SPANS_OF_A_LONE_CHANNEL if is_lone else SLACK_SPANS
        self._unused = ~fit.usable
        self._slack = fit.lowest - slack_spans * typical_span
        self._overstretch = fit.ceiling + (np.inf if is_lone else _OVERSTRETCH_SPANS) * typical_span
        self._least = np.where(fit.usable, fit.floor - PLAUSIBLE_SPANS * typical_span, np.nan)
        self._most = fit.ceiling + PLAUSIBLE_SPANS * typical_span
        low, high = np.maximum(self._slack, self._least), np.minimum(self._overstretch, self._most)
        self._usual_middle, self._usual_reach = (low + high) / 2, (high - low) / 2

    def all_usual(self, levels: Rows) -> bool:
        """A quick check that spares most blocks the other two."""
        is_usual = np.abs(levels - self._usual_middle) < self._usual_reach
        return bool(np.count_nonzero(is_usual) == is_usual.size)

    def slack_rows(self, levels: Rows) -> NDArray[np.bool_]:
        return np.logical_and.reduce((levels < self._slack) | self._unused, axis=1)

    def plausible(self, levels: Rows) -> NDArray[np.bool_]:
        """For each reading."""
        overstretched = np.logical_and.reduce((levels > self._overstretch) | self._unused, axis=1)
        return (levels > self._least) & (levels < self._most) & ~overstretched[:, None]
