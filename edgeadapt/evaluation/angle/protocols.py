"""The named protocols on the public recordings. Each retrains a recipe for every fold."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edgeadapt.evaluation.angle import faults, taught
from edgeadapt.evaluation.angle.derived import stiff_elbows, unhurried_bends
from edgeadapt.evaluation.angle.folds import (
    Bench,
    Fold,
    Protocol,
    every_wearer_folds,
    knee_folds,
    position_folds,
    sports_wearer_folds,
    wearing_folds,
)
from edgeadapt.evaluation.angle.scoring import Estimate, Score, estimate_as_served, score_recording
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.training.angle.public_set import KNEE_CHANNELS
from edgeadapt.training.angle.recipe import Recipe
from edgeadapt.training.angle.recordings import Recording

LIVE_CALIBRATION_ROWS = 1000
KNEE_CALIBRATION_ROWS = 3000
RIGHT_ANGLE_DEG = 90.0


@dataclass(frozen=True, slots=True)
class Untaught:
    """A protocol in which the wearer has no examples."""

    folds: Callable[[Path], list[Fold]]
    derive: Callable[[Recording], Sequence[Recording]] = lambda recording: [recording]
    stated: bool = False
    """Calibrate with the range that a goniometer would read."""
    posed: bool = False
    """Calibrate with the joint held at its straightest, and as near a right angle as it bends."""
    calibration_rows: int | None = None
    channels: Sequence[str] | None = None

    def __call__(self, bench: Bench) -> Iterator[Score]:
        for fold, model in bench.folds(self.folds, self.channels):
            yield from self.score(model, bench.recipe_of(fold.trained), fold)

    def score(self, model: ModelFile, recipe: Recipe, fold: Fold) -> Iterator[Score]:
        estimate: Estimate = estimate_as_served
        if recipe.tune != "affine":
            from edgeadapt.evaluation.angle.ablations import estimate_for  # Loads torch.

            estimate = estimate_for(recipe, fold.trained)
        for recording in (derived for each in fold.scored for derived in self.derive(each)):
            low_deg, high_deg = goniometer_range(recording)
            yield score_recording(
                model,
                recording,
                calibration_rows=self.calibration_rows,
                range_deg=(low_deg, high_deg) if self.stated else None,
                poses_deg=(low_deg, min(high_deg, RIGHT_ANGLE_DEG)) if self.posed else (),
                estimate=estimate,
            )


UNTAUGHT = {
    "displaced": Untaught(position_folds),
    "displaced-range": Untaught(position_folds, stated=True),
    "displaced-poses": Untaught(position_folds, posed=True),
    "limited": Untaught(position_folds, stiff_elbows),
    "limited-range": Untaught(position_folds, stiff_elbows, stated=True),
    "limited-poses": Untaught(position_folds, stiff_elbows, posed=True),
    "unhurried": Untaught(position_folds, unhurried_bends),
    "sports": Untaught(wearing_folds),
    "live": Untaught(sports_wearer_folds, calibration_rows=LIVE_CALIBRATION_ROWS),
    "new-wearer": Untaught(every_wearer_folds),
    "new-wearer-range": Untaught(every_wearer_folds, stated=True),
    "new-wearer-poses": Untaught(every_wearer_folds, posed=True),
    "new-wearer-limited": Untaught(every_wearer_folds, stiff_elbows),
    "knee": Untaught(knee_folds, calibration_rows=KNEE_CALIBRATION_ROWS, channels=KNEE_CHANNELS),
}
PROTOCOLS = {name: Protocol(run) for name, run in UNTAUGHT.items()}
PROTOCOLS |= taught.PROTOCOLS | faults.PROTOCOLS


def goniometer_range(recording: Recording) -> tuple[float, float]:
    """To the whole degree, and leaving out the rarest extremes."""
    low_deg, high_deg = np.nanpercentile(recording.flexion_deg, [1, 99]).round().tolist()
    return low_deg, high_deg
