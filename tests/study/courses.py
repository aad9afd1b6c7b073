"""Simulated courses of weekly visits, for the trend's error rates."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from edgeadapt.study.report.statistics import fit_trend


def share_called_changed(visit, visits, gain_deg, error_deg, courses=500):
    """`visit` gives the figures of each day but its range, which has normal errors."""
    days = [date(2026, 1, 1) + timedelta(weeks=week) for week in range(visits)]
    errors_deg = np.random.default_rng(0).normal(0, error_deg, (courses, visits))
    verdicts = [
        fit_trend(
            {
                day: replace(visit, flexion_range_deg=deg)
                for day, deg in zip(days, ranges_deg, strict=True)
            }
        ).verdict
        for ranges_deg in np.linspace(60, 60 + gain_deg, visits) + errors_deg
    ]
    return np.mean(np.array(verdicts) != "within_error")
