"""Carrying a wearer's examples over to a wearing that has no labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgeadapt.angle.movement import extremes
from edgeadapt.angle.survey import Survey
from edgeadapt.tracking.samples import Rows


@dataclass(frozen=True, slots=True)
class Taught:
    """An example, at the scale of the wearing that is being calibrated."""

    survey: Survey
    true_deg: Rows
    fresh: bool

    @property
    def range_deg(self) -> Rows:
        return np.array(extremes(self.true_deg[np.isfinite(self.true_deg)]))


def is_same_wearing(taught: Taught, surveyed: Survey) -> bool:
    if taught.fresh:
        return True
    if (taught.survey.usable != surveyed.usable).any():
        return False
    old, new = (each.smooth[:: -(-len(each.smooth) // 200)] for each in (taught.survey, surveyed))
    nearest = np.linalg.norm(old[:, None] - new, axis=2).min(axis=1)
    return bool(np.percentile(nearest, 75) < 0.03 * np.linalg.norm(np.ptp(old, axis=0)))


def recall_range(taught: Sequence[Taught], surveyed: Survey) -> tuple[Rows, Rows]:
    latest = taught[-1]
    low_deg, high_deg = latest.range_deg
    grown = surveyed.span / np.subtract(*extremes(latest.survey.smooth)[::-1]).sum()
    return np.array([low_deg, min(150, low_deg + grown * (high_deg - low_deg))]), np.array(
        [6.0, 12.0]
    )


def recall_angles(taught: Sequence[Taught], surveyed: Survey, estimate_deg: Rows) -> Rows:
    return estimate_deg
