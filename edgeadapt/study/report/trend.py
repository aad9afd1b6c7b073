"""How the range of flexion changed across days, and whether calibration error explains it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np

from edgeadapt.study.summary import MEASURED, Figures

Verdict = Literal["increased", "decreased", "within_error", "scale_inferred"]

_STANDARD_ERRORS = 2.0
_ERRORS_IN_UNCERTAINTY = 1.645  # The served uncertainty is meant to hold 90% of true angles.


@dataclass(frozen=True, slots=True)
class Trend:
    days: int
    """How many were fitted."""
    first: date
    last: date
    change_deg: float
    """Of the fitted line, from the first day to the last."""
    margin_deg: float
    verdict: Verdict


def fit_trend(days: Mapping[date, Figures]) -> Trend | None:
    """A least-squares line, through the days with a measured scale and a known date if it can.

    A label-free calibration has to assume how far its movements went, so a range on an inferred
    scale can follow that assumption and not the arm. Such days never support a verdict.
    """
    fitted = {day: each for day, each in days.items() if each.flexion_range_deg is not None}
    if len(fitted) < 2:
        return None
    fitted = _preferring(fitted, lambda each: each.scale_source in MEASURED)
    fitted = _preferring(fitted, lambda each: each.clock != "unset")
    change_deg, margin_deg = _change_and_margin(fitted)
    verdict: Verdict
    if any(each.scale_source not in MEASURED for each in fitted.values()):
        verdict = "scale_inferred"
    elif abs(change_deg) <= margin_deg:
        verdict = "within_error"
    else:
        verdict = "increased" if change_deg > 0 else "decreased"
    return Trend(len(fitted), min(fitted), max(fitted), change_deg, margin_deg, verdict)


def _preferring(
    days: dict[date, Figures], is_good: Callable[[Figures], bool]
) -> dict[date, Figures]:
    good = {day: each for day, each in days.items() if is_good(each)}
    return good if len(good) >= 2 else days


def _range_error_deg(figures: Figures) -> float:
    """One standard error. A wrong scale moves the two ends apart, so their errors add."""
    return 2 * (figures.uncertainty_deg or 0.0) / _ERRORS_IN_UNCERTAINTY


def _change_and_margin(days: Mapping[date, Figures]) -> tuple[float, float]:
    elapsed = np.array([day.toordinal() for day in days], dtype=float)
    elapsed -= elapsed.mean()
    ranges_deg = np.array([each.flexion_range_deg for each in days.values()], dtype=float)
    weights = elapsed / (elapsed @ elapsed)
    slope = weights @ ranges_deg
    residuals_deg = ranges_deg - ranges_deg.mean() - slope * elapsed
    scatter_deg = np.sqrt(residuals_deg @ residuals_deg / max(len(days) - 2, 1))
    # Days that happen to line up are still no surer than their calibrations.
    errors_deg = np.maximum([_range_error_deg(each) for each in days.values()], scatter_deg)
    span = np.ptp(elapsed)
    margin_deg = _STANDARD_ERRORS * np.linalg.norm(weights * errors_deg) * span
    return round(float(slope * span), 1), round(float(margin_deg), 1)
