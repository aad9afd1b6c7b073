"""How the range changed across days, and how well the angles agree with a goniometer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np

from edgeadapt.store.tables.checks import Check
from edgeadapt.study.summary import MEASURED, Figures

Verdict = Literal["increased", "decreased", "within_error", "scale_inferred"]
Days = dict[date, Figures]

FEWEST_CHECKS_FOR_LIMITS = 3
_Z_90, _Z_95 = 1.645, 1.96
_STANDARD_ERRORS = 2.1
"""A little over 1.96, so that false verdicts stay under 5%, not at it."""
_T_95_SERIES = (_Z_95, 2.37, 2.82, 2.56, 1.59, 1.41)
"""Student's t, in powers of 1 / degrees of freedom. It is within 0.01 of the tables."""


@dataclass(frozen=True, slots=True)
class Trend:
    days: int
    """How many were fitted."""
    first: date
    last: date
    scale: str
    """measured, remembered or inferred."""
    change_deg: float
    """Of the fitted line, from the first day to the last."""
    margin_deg: float
    """Half the width of the change's 95% interval."""
    verdict: Verdict


@dataclass(frozen=True, slots=True)
class Agreement:
    """Bland and Altman's figures, for the sensor's angle less the goniometer's."""

    scale_source: str
    checks: int
    bias_deg: float
    limits_deg: tuple[float, float] | None


def fit_trend(days: Mapping[date, Figures]) -> Trend | None:
    """A least-squares line through the days of one kind of scale, since each has its own bias.

    A label-free calibration has to assume how far its movements went, so a range on an inferred
    scale can follow that assumption and not the joint. Such days never support a verdict.
    """
    ranged = {day: each for day, each in days.items() if each.flexion_range_deg is not None}
    if len(ranged) < 2:
        return None
    measured, remembered = _dated(ranged, MEASURED), _dated(ranged, ("remembered",))
    scale, fitted = "inferred", ranged
    if _span_days(remembered) > 2 * _span_days(measured):
        scale, fitted = "remembered", remembered
    elif _span_days(measured):
        scale, fitted = "measured", measured
    change_deg, margin_deg = _change_and_margin(fitted)
    verdict: Verdict
    if scale == "inferred":
        verdict = "scale_inferred"
    elif round(abs(change_deg)) <= round(margin_deg):  # As the page prints them.
        verdict = "within_error"
    else:
        verdict = "increased" if change_deg > 0 else "decreased"
    return Trend(len(fitted), min(fitted), max(fitted), scale, change_deg, margin_deg, verdict)


def agreements(checks: Sequence[Check]) -> list[Agreement]:
    """One for each source of scale, from the readings that no calibration has seen."""
    differences: dict[str, list[float]] = {}
    for each in checks:
        if not each.left_out:
            differences.setdefault(each.scale_source, []).append(
                each.estimated_deg - each.flexion_deg
            )
    return [_agreement(source, each) for source, each in differences.items()]


def _agreement(scale_source: str, differences_deg: Sequence[float]) -> Agreement:
    bias_deg, limits_deg = float(np.mean(differences_deg)), None
    if len(differences_deg) >= FEWEST_CHECKS_FOR_LIMITS:
        spread_deg = _Z_95 * float(np.std(differences_deg, ddof=1))
        limits_deg = round(bias_deg - spread_deg, 1), round(bias_deg + spread_deg, 1)
    return Agreement(scale_source, len(differences_deg), round(bias_deg, 1), limits_deg)


def _dated(days: Days, sources: Sequence[str]) -> Days:
    """Those of a kind of scale, without any whose clock was unset if two others remain."""
    of_scale = {day: each for day, each in days.items() if each.scale_source in sources}
    dated = {day: each for day, each in of_scale.items() if each.clock != "unset"}
    return dated if len(dated) >= 2 else of_scale


def _span_days(days: Days) -> int:
    return (max(days) - min(days)).days if days else 0


def _change_and_margin(days: Days) -> tuple[float, float]:
    """The margin is the wider of two: from the errors of the ranges' ends, and from the scatter.

    So days that happen to line up are no surer than their calibrations, and a flat course is
    called changed at most 5% of the time even if those errors are understated.
    """
    elapsed = np.array([day.toordinal() for day in days], dtype=float)
    elapsed -= elapsed.mean()
    ranges_deg, low_errors_deg, high_errors_deg = np.array(
        [
            (each.flexion_range_deg, each.flexion_min_error_deg, each.flexion_max_error_deg)
            for each in days.values()
        ]
    ).T
    weights = elapsed / (elapsed @ elapsed)
    slope = weights @ ranges_deg
    errors_deg = np.hypot(low_errors_deg, high_errors_deg) / _Z_90
    margin = _STANDARD_ERRORS * float(np.linalg.norm(weights * errors_deg))
    if freedom := len(days) - 2:
        residuals_deg = ranges_deg - ranges_deg.mean() - slope * elapsed
        scatter_deg = np.sqrt(residuals_deg @ residuals_deg / freedom)
        t_95 = sum(term / freedom**power for power, term in enumerate(_T_95_SERIES))
        margin = max(margin, t_95 * scatter_deg * np.linalg.norm(weights))
    return round(float(slope * _span_days(days)), 1), round(float(margin * _span_days(days)), 1)
