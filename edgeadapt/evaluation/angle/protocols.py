"""The named protocols on the public recordings. Each retrains a recipe for every fold."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.evaluation.angle.ablations import estimate_for
from edgeadapt.evaluation.angle.scoring import Score, score_recording
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.training.angle.pretraining import train_model
from edgeadapt.training.angle.public_set import read_collection, read_splits
from edgeadapt.training.angle.recipe import Recipe
from edgeadapt.training.angle.recordings import Recording
from edgeadapt.training.angle.strokes import stiffened, unhurried

LIVE_CALIBRATION_ROWS = 1000
RIGHT_ANGLE_DEG = 90.0
LIMITED_RANGES_DEG = ((None, 45.0), (None, 60.0), (None, 80.0), (None, 100.0), (40.0, 90.0))
UNHURRIED_PACES = ((3.0, (0.0, 0.0)), (1.0, (1.0, 0.0)), (2.0, (1.0, 1.0)))
"""How many times slower, and the pauses in seconds with the arm straight and bent."""

Fold = tuple[list[Recording], list[Recording]]
"""To train on, and to score."""


def position_folds(data: Path) -> list[Fold]:
    flexion = read_collection(data, "flexion")
    try:
        return [
            ([flexion[name] for name in trained], [flexion[name] for name in scored])
            for trained, scored in read_splits(data)
        ]
    except KeyError as name:
        raise EdgeAdaptError(f"{data} lacks the recording {name}. Copy it again.") from None


def wearing_folds(data: Path) -> list[Fold]:
    sports = read_collection(data, "sports").values()
    return [
        ([each for each in sports if each is not scored and each.wearer == scored.wearer], [scored])
        for scored in sports
    ]


def sports_wearer_folds(data: Path) -> list[Fold]:
    return _without_each_wearer(list(read_collection(data, "sports").values()))


def every_wearer_folds(data: Path) -> list[Fold]:
    collections = (read_collection(data, "flexion"), read_collection(data, "sports"))
    return _without_each_wearer([each for named in collections for each in named.values()])


@dataclass(frozen=True, slots=True)
class Protocol:
    folds: Callable[[Path], list[Fold]]
    limited: bool = False
    unhurried: bool = False
    stated: bool = False
    """Calibrate with the range that a goniometer would read."""
    posed: bool = False
    """Calibrate with the arm held at its straightest, and as near a right angle as it bends."""
    calibration_rows: int | None = None


PROTOCOLS = {
    "displaced": Protocol(position_folds),
    "displaced-range": Protocol(position_folds, stated=True),
    "displaced-poses": Protocol(position_folds, posed=True),
    "limited": Protocol(position_folds, limited=True),
    "limited-range": Protocol(position_folds, limited=True, stated=True),
    "limited-poses": Protocol(position_folds, limited=True, posed=True),
    "unhurried": Protocol(position_folds, unhurried=True),
    "sports": Protocol(wearing_folds),
    "live": Protocol(sports_wearer_folds, calibration_rows=LIVE_CALIBRATION_ROWS),
    "new-wearer": Protocol(every_wearer_folds),
    "new-wearer-range": Protocol(every_wearer_folds, stated=True),
    "new-wearer-poses": Protocol(every_wearer_folds, posed=True),
    "new-wearer-limited": Protocol(every_wearer_folds, limited=True),
}


def run_protocols(
    names: Sequence[str],
    data: Path,
    recipe: Recipe,
    channels: Sequence[str],
    max_folds: int | None = None,
    seed: int = 0,
) -> Iterator[tuple[str, Score]]:
    """Protocols with the same folds share each fold's model."""
    for make_folds in dict.fromkeys(PROTOCOLS[name].folds for name in names):
        for fold in make_folds(data)[:max_folds]:
            trained, scored = ([each.select(channels) for each in part] for part in fold)
            model = train_model(trained, [channels], recipe, seed)
            for name in names:
                if PROTOCOLS[name].folds is make_folds:
                    scores = score_fold(PROTOCOLS[name], model, recipe, (trained, scored))
                    yield from ((name, score) for score in scores)


def score_fold(protocol: Protocol, model: ModelFile, recipe: Recipe, fold: Fold) -> Iterator[Score]:
    trained, scored = fold
    if protocol.limited:
        scored = [stiffened(each, *limits) for each in scored for limits in LIMITED_RANGES_DEG]
    if protocol.unhurried:
        scored = [unhurried(each, *pace) for each in scored for pace in UNHURRIED_PACES]
    for recording in scored:
        low_deg, high_deg = goniometer_range(recording)
        yield score_recording(
            model,
            recording,
            calibration_rows=protocol.calibration_rows,
            range_deg=(low_deg, high_deg) if protocol.stated else None,
            poses_deg=(low_deg, min(high_deg, RIGHT_ANGLE_DEG)) if protocol.posed else (),
            estimate=estimate_for(recipe, trained),
        )


def goniometer_range(recording: Recording) -> tuple[float, float]:
    """To the whole degree, and leaving out the rarest extremes."""
    low_deg, high_deg = np.nanpercentile(recording.flexion_deg, [1, 99]).round().tolist()
    return low_deg, high_deg


def _without_each_wearer(recordings: Sequence[Recording]) -> list[Fold]:
    return [
        (
            [each for each in recordings if each.wearer != wearer],
            [each for each in recordings if each.wearer == wearer],
        )
        for wearer in dict.fromkeys(each.wearer for each in recordings)
    ]
