"""From a model file to the estimator of its kind."""

from edgeadapt.formats.model_file import ModelFile
from edgeadapt.tracking.estimator import Estimator
from edgeadapt.tracking.samples import Signal


def bind_estimator(model: ModelFile, signal: Signal) -> Estimator:
    """Raises `EdgeAdaptError` if the model does not fit the signal's channels, rate or units."""
    # Imported here so that a daemon pays, in memory and start-up time, only for what it serves.
    if model.header.kind == "angle":
        from edgeadapt.angle.estimator import AngleEstimator

        return AngleEstimator(model, signal)
    from edgeadapt.activity.estimator import ActivityEstimator

    return ActivityEstimator(model, signal)
