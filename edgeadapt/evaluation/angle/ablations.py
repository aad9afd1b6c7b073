"""Two ways of calibrating that the paper compares itself with, and that no device can run."""

from collections.abc import Sequence

import numpy as np
import torch

from edgeadapt.angle.discrepancy.adaptation import (
    WindowBatch,
    cut_batches,
    discrepancy,
    tune_affine,
)
from edgeadapt.angle.estimator import AngleEstimator
from edgeadapt.angle.method import Bends, Fit, network_for
from edgeadapt.angle.network import Pretrained
from edgeadapt.angle.settings import read_angle_settings
from edgeadapt.compute.backend import Array
from edgeadapt.compute.torch_backend import TorchBackend
from edgeadapt.evaluation.angle.scoring import Estimate, estimate_as_served
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.kinds import Request
from edgeadapt.tracking.estimator import Estimates
from edgeadapt.training.angle.pretraining import trainer_for
from edgeadapt.training.angle.recipe import Recipe
from edgeadapt.training.angle.recordings import Recording
from edgeadapt.training.angle.strokes import cut_pieces
from edgeadapt.training.angle.wearings import Cutter


def estimate_for(recipe: Recipe, trained_on: Sequence[Recording]) -> Estimate:
    ablated = {"network": _TunedThroughout, "affine_with_labels": _TunedWithLabels}[recipe.tune]

    def estimate(
        estimator: AngleEstimator, recording: Recording, calibration_rows: slice, request: Request
    ) -> Estimates:
        estimator.preferred.method = ablated(estimator.model, recipe, trained_on, recording)
        return estimate_as_served(estimator, recording, calibration_rows, request)

    return estimate


class _Ablated(Pretrained):
    def __init__(
        self, model: ModelFile, recipe: Recipe, trained_on: Sequence[Recording], scored: Recording
    ) -> None:
        settings, signal = read_angle_settings(model), scored.signal
        super().__init__(
            model, settings, network_for(settings), len(signal.channels), signal.rate_hz
        )
        assert recipe.adaptation
        self._recipe, self._adaptation = recipe, recipe.adaptation
        self._trained_on, self._scored = trained_on, scored


class _TunedWithLabels(_Ablated):
    """The supervised bound: the affine layer is fitted to the very labels that are scored."""

    def tune(self, fit: Fit, bends: Bends) -> Fit:
        cutter = Cutter(self.settings.network, self.rate_hz)

        def loss(positions: Array, batch: WindowBatch) -> Array:
            labels_deg = cutter.labels(self._scored.flexion_deg, batch.rows)
            wanted = (labels_deg - fit.range_deg[0]) / np.diff(fit.range_deg)
            return ((positions - wanted.astype(np.float32)) ** 2).mean()

        batches = cut_batches(self, self._adaptation, fit, bends)
        return tune_affine(self, self._adaptation, fit, batches, loss)


class _TunedThroughout(_Ablated):
    """No affine layer: every weight follows the discrepancy plus the training set's own loss."""

    def tune(self, fit: Fit, bends: Bends) -> Fit:
        adaptation, pieces = self._adaptation, cut_pieces(self._trained_on, self.typical_span)
        trainer = trainer_for(self._recipe)(self._recipe, pieces, self.typical_span, 0)
        backend = TorchBackend(trainer.device)
        trainer.weights = {
            name: backend.asarray(each.copy()) for name, each in self.weights.items()
        }
        optimiser = torch.optim.Adam(
            [trainer.weights[name].requires_grad_() for name in trainer.learned],
            adaptation.learning_rate,
            weight_decay=adaptation.weight_decay,
        )
        for batch in cut_batches(self, adaptation, fit, bends) * adaptation.epochs:
            given = (backend.asarray(each) for each in (batch.inputs, batch.present, fit.context))
            positions = self.network.regress(backend.xp, trainer.weights, *given)[:-1]
            optimiser.zero_grad()
            (discrepancy(backend, adaptation, positions, batch.lags) + trainer.loss()).backward()
            optimiser.step()
        self.weights = {name: each.detach().cpu().numpy() for name, each in trainer.weights.items()}
        return fit
