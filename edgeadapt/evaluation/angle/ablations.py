"""Two ways of calibrating that the paper compares itself with, and that no device can run."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from edgeadapt.angle.discrepancy.adaptation import (
    WindowBatch,
    cut_batches,
    discrepancy,
    tune_affine,
)
from edgeadapt.angle.estimator import AngleEstimator
from edgeadapt.angle.method import Fit
from edgeadapt.angle.network import stored_name
from edgeadapt.angle.settings import AdaptationSettings
from edgeadapt.compute.backend import Array
from edgeadapt.compute.torch_backend import TorchBackend
from edgeadapt.evaluation.angle.scoring import Estimate, estimate_as_served
from edgeadapt.kinds import Request
from edgeadapt.tracking.estimator import Calibration, Estimates
from edgeadapt.training.angle.pretraining import trainer_for
from edgeadapt.training.angle.recipe import Recipe
from edgeadapt.training.angle.recordings import Recording
from edgeadapt.training.angle.strokes import cut_pieces
from edgeadapt.training.angle.wearings import Cutter


def estimate_for(recipe: Recipe, trained_on: Sequence[Recording]) -> Estimate:
    if recipe.tune == "affine" or not recipe.adaptation:
        return estimate_as_served
    if recipe.tune == "network":
        return partial(_tuning_the_network, recipe, recipe.adaptation, trained_on)
    return partial(_tuning_with_labels, recipe.adaptation)


def _tuning_with_labels(
    adaptation: AdaptationSettings,
    estimator: AngleEstimator,
    recording: Recording,
    calibration_rows: slice,
    request: Request,
) -> Estimates:
    """The supervised bound: the affine layer is fitted to the very labels that are scored."""
    calibration, fit, batches = _unadapted(
        adaptation, estimator, recording, calibration_rows, request
    )
    model = estimator.preferred.frozen
    cutter = Cutter(model.settings.network, model.rate_hz)

    def loss(positions: Array, batch: WindowBatch) -> Array:
        labels_deg = cutter.labels(recording.flexion_deg, batch.rows)
        wanted = (labels_deg - fit.range_deg[0]) / np.diff(fit.range_deg)
        return ((positions - wanted.astype(np.float32)) ** 2).mean()

    tuned = tune_affine(model, adaptation, fit, batches, loss)
    return estimator.track(replace(calibration, arrays=tuned.as_arrays())).estimate(recording.rows)


def _tuning_the_network(
    recipe: Recipe,
    adaptation: AdaptationSettings,
    trained_on: Sequence[Recording],
    estimator: AngleEstimator,
    recording: Recording,
    calibration_rows: slice,
    request: Request,
) -> Estimates:
    """No affine layer: every weight follows the discrepancy plus the training set's own loss."""
    calibration, fit, batches = _unadapted(
        adaptation, estimator, recording, calibration_rows, request
    )
    typical_span = estimator.preferred.frozen.settings.typical_span
    trainer = trainer_for(recipe)(recipe, cut_pieces(trained_on, typical_span), typical_span, 0)
    backend = TorchBackend(trainer.device)
    trainer.weights = weights = {
        name: backend.asarray(each.copy())
        for name, each in estimator.preferred.frozen.weights.items()
    }
    optimiser = torch.optim.Adam(
        [weights[name].requires_grad_() for name in trainer.learned],
        adaptation.learning_rate,
        weight_decay=adaptation.weight_decay,
    )
    for batch in batches * adaptation.epochs:
        given = (backend.asarray(each) for each in (batch.inputs, batch.present, fit.context))
        positions = trainer.network.regress(backend.xp, weights, *given)[:-1]
        loss = discrepancy(backend, adaptation, positions, batch.lags)
        optimiser.zero_grad()
        (loss + trainer.loss()).backward()
        optimiser.step()
    tuned = {
        stored_name(len(fit.gain), name): weight.detach().cpu().numpy()
        for name, weight in weights.items()
    }
    retrained = AngleEstimator(replace(estimator.model, weights=tuned), estimator.signal)
    return retrained.track(calibration).estimate(recording.rows)


def _unadapted(
    adaptation: AdaptationSettings,
    estimator: AngleEstimator,
    recording: Recording,
    calibration_rows: slice,
    request: Request,
) -> tuple[Calibration, Fit, list[WindowBatch]]:
    header, rows = estimator.model.header, recording.rows[calibration_rows]
    settings = header.settings | {"adaptation": None}
    still = replace(estimator.model, header=header.model_copy(update={"settings": settings}))
    calibration = AngleEstimator(still, estimator.signal).calibrate(rows, request, ())
    fit = Fit(**calibration.arrays)
    return (
        calibration,
        fit,
        cut_batches(estimator.preferred.frozen, adaptation, fit, estimator.preferred.survey(rows)),
    )
