"""Supervised pre-training in PyTorch, on a GPU if there is one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from array_api_compat import torch as xp
from numpy.typing import ArrayLike
from torch import Tensor

from edgeadapt.angle.dense.range_prior import (
    DEGREES_PER_UNIT,
    QUARTILE_FEATURES,
    context_of,
    infer_range,
)
from edgeadapt.angle.joints import joint_named
from edgeadapt.angle.method import as_inputs, network_for
from edgeadapt.angle.network import stored_name
from edgeadapt.angle.settings import AngleSettings, Convention, Design
from edgeadapt.compute.backend import Floats
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.model_file import ModelFile, ModelHeader
from edgeadapt.training.angle.recipe import Recipe, Schedule
from edgeadapt.training.angle.recordings import Recording, falling_channels, fingerprint
from edgeadapt.training.angle.strokes import Piece, cut_pieces, find_typical_span
from edgeadapt.training.angle.wearings import Wearings, recorded_wearings, simulate_wearings

Report = Callable[[str, int, int], None]
"""Called with a stage's name, its steps done and its steps in all."""

_AUXILIARY_WEIGHT = 0.3
_ERROR_HEAD_WEIGHT = 0.03
_TYPICAL_LOG_ERROR = 1.7
_SMOOTH_ERROR_DEG = 2.0
_MIN_DEVIATION = 0.03
_QUARTILE_NOISE_SHARE = 0.15
_WARM_UP_STEPS = 30


@dataclass(frozen=True, slots=True)
class TrainingSet:
    """The windows, or the wearings, lie along the first axis, to be drawn quickly."""

    inputs: Tensor
    present: Tensor
    flexion_deg: Tensor
    wearing: Tensor
    range_deg: Tensor
    descriptors: Tensor

    @classmethod
    def gather(cls, wearings: Sequence[Wearings], device: torch.device) -> "TrainingSet":
        windows = [each for some in wearings for each in some.scaled]
        inputs, present = as_inputs(np.concatenate(windows).transpose(1, 2, 0))
        counts = [len(each) for each in windows]

        def tensor(values: ArrayLike) -> Tensor:
            return torch.tensor(np.ascontiguousarray(values, dtype=np.float32), device=device)

        return cls(
            tensor(inputs.transpose(2, 0, 1)),
            tensor(present.T),
            tensor(np.concatenate([each for some in wearings for each in some.flexion_deg])),
            torch.tensor(np.repeat(np.arange(len(counts)), counts), device=device),
            tensor(np.concatenate([some.range_deg for some in wearings])),
            tensor(np.concatenate([some.descriptor for some in wearings])),
        )


def _quiet(stage: str, done: int, steps: int) -> None:
    """Reports nothing."""


def train_model(
    recordings: Sequence[Recording],
    channel_sets: Sequence[Sequence[str]],
    recipe: Recipe,
    seed: int = 0,
    *,
    convention: Convention = "interior",
    credit: str = "",
    report: Report = _quiet,
) -> ModelFile:
    """A network for each set of channels, in one model."""
    falling = falling_channels(recordings)
    rising = [each.negated(falling) for each in recordings]
    typical_span = find_typical_span([each.select(channel_sets[0]) for each in recordings])
    weights: dict[str, Floats] = {}
    for channels in channel_sets:
        pieces = cut_pieces([each.select(channels) for each in rising], typical_span)
        trained = trainer_for(recipe)(recipe, pieces, typical_span, seed, report).train()
        weights |= {stored_name(len(channels), name): each for name, each in trained.items()}
    labels = np.concatenate([each.flexion_deg for each in recordings])
    settings = AngleSettings(
        **recipe.model_dump(include=set(Design.model_fields)),
        label_convention=convention,
        joint=joint_named(recordings[0].signal.joint).name,
        falling_channels=falling,
        trained_on=[
            hashed for each in recordings for hashed in fingerprint(each.select(channel_sets[0]))
        ],
        trained_range_deg=(round(np.nanmin(labels), 1), round(np.nanmax(labels), 1)),
        typical_span=round(typical_span, 12),
    )
    header = ModelHeader(
        kind="angle",
        channel_sets=[list(channels) for channels in channel_sets],
        units=recordings[0].signal.units or "counts",
        rate_hz=max(each.signal.rate_hz for each in recordings),
        credit=credit,
        settings=settings.model_dump(mode="json"),
    )
    return ModelFile("trained", header, weights)


class Trainer:
    """Trains as published, on the windows as they were recorded."""

    def __init__(
        self,
        recipe: Recipe,
        pieces: Sequence[Piece],
        typical_span: float,
        seed: int,
        report: Report = _quiet,
    ) -> None:
        self.recipe, self.network, self._report = recipe, network_for(recipe), report
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._examples = TrainingSet.gather(self._wearings(pieces, typical_span, seed), self.device)
        self._generator = torch.Generator().manual_seed(seed)
        self.weights = {}
        for name, shape in self.network.shapes(len(pieces[0].usable)).items():
            bound = 0.0 if name.endswith(".bias") else shape[-1] ** -0.5
            uniform = 2 * torch.rand(shape, generator=self._generator) - 1
            self.weights[name] = bound * uniform.to(self.device)
        self.weights["regressors.bias"][-1] = _TYPICAL_LOG_ERROR
        constants = self._constants()
        self.weights |= constants
        self.learned = [name for name in self.weights if name not in constants]

    def train(self) -> dict[str, Floats]:
        windows = len(self._examples.inputs)
        self._optimise(
            "Training the network", self.learned, self.loss, self.recipe.training, windows
        )
        if not all(weight.isfinite().all() for weight in self.weights.values()):
            raise EdgeAdaptError("Training diverged. Lower the recipe's learning_rate.")
        return {name: weight.detach().cpu().numpy() for name, weight in self.weights.items()}

    def loss(self) -> Tensor:
        """On a random batch. With the squared loss, this is equation 9."""
        examples = self._examples
        drawn = self._draw(len(examples.inputs), self.recipe.training)
        wearings = examples.wearing[drawn]
        inputs, present = (
            examples.inputs[drawn].permute(1, 2, 0).contiguous(),
            examples.present[drawn].T,
        )
        outputs = self.network.regress(xp, self.weights, inputs, present, self._context(wearings))
        low_deg, high_deg = examples.range_deg[wearings].T
        errors_deg = low_deg + (high_deg - low_deg) * outputs[:-1] - examples.flexion_deg[drawn].T
        if self.recipe.loss == "squared":
            return (errors_deg / (high_deg - low_deg)).square().mean()
        errors_deg = errors_deg.abs()
        angle_loss = errors_deg[-1].mean() + _AUXILIARY_WEIGHT * errors_deg.mean()
        return angle_loss / DEGREES_PER_UNIT + _error_loss(errors_deg[-1], outputs[-1])

    def _wearings(self, pieces: Sequence[Piece], typical_span: float, seed: int) -> list[Wearings]:
        assert self.recipe.fixed_scaling
        return recorded_wearings(pieces, self.recipe.network, self.recipe.fixed_scaling)

    def _constants(self) -> dict[str, Tensor]:
        return {
            name: torch.tensor(values, dtype=torch.float32, device=self.device)
            for name, values in self.network.body.constants().items()
        }

    def _context(self, wearings: Tensor) -> Tensor:
        layers = self.recipe.network
        return torch.zeros(layers.input_width + layers.head_width, 1, device=self.device)

    def _draw(self, count: int, schedule: Schedule) -> Tensor:
        return torch.randint(count, (schedule.batch,), generator=self._generator).to(self.device)

    def _optimise(
        self,
        stage: str,
        names: Sequence[str],
        loss: Callable[[], Tensor],
        schedule: Schedule,
        examples: int,
    ) -> None:
        steps = schedule.step_count(examples)
        optimiser = torch.optim.AdamW(
            [self.weights[name].requires_grad_() for name in names],
            schedule.learning_rate,
            betas=(0.9, 0.98 if schedule.anneal else 0.999),
            weight_decay=schedule.weight_decay,
            fused=True,
        )
        for step in range(steps):
            if schedule.anneal:
                share = min((step + 1) / _WARM_UP_STEPS, 1, 1.5 * (1 - step / steps))
                optimiser.param_groups[0]["lr"] = schedule.learning_rate * share
            optimiser.zero_grad()
            torch.autograd.backward(loss())
            optimiser.step()
            self._report(stage, step + 1, steps)


class PriorTrainer(Trainer):
    """Trains on simulated wearings: first to infer their ranges, then to read their angles."""

    def train(self) -> dict[str, Floats]:
        schedule = self.recipe.prior_training
        assert schedule
        self.weights["regressors.bias"][:-1] = 0.5
        self.weights["prior2.bias"][:, 2:] = _TYPICAL_LOG_ERROR
        own = [name for name in self.learned if name.startswith("prior")]
        wearings = len(self._examples.descriptors)
        self._optimise(
            "Training the range prior", own, lambda: self._prior_loss(schedule), schedule, wearings
        )
        return super().train()

    def _wearings(self, pieces: Sequence[Piece], typical_span: float, seed: int) -> list[Wearings]:
        simulation, rng, wearings = self.recipe.simulation, np.random.default_rng(seed), []
        assert simulation
        for each in simulate_wearings(pieces, self.recipe.network, simulation, typical_span, rng):
            wearings.append(each)
            self._report("Simulating wearings", len(wearings), simulation.movements)
        return wearings

    def _constants(self) -> dict[str, Tensor]:
        descriptors = self._examples.descriptors
        return super()._constants() | {
            "descriptor.mean": descriptors.mean(dim=0)[:, None],
            "descriptor.deviation": descriptors.std(dim=0)[:, None] + _MIN_DEVIATION,
            "range.mean": self._examples.range_deg.mean(dim=0)[:, None],
        }

    def _context(self, wearings: Tensor) -> Tensor:
        descriptors = self._noisy_descriptors(wearings, self.recipe.training)
        return context_of(xp, self.weights, descriptors, self._examples.range_deg[wearings].T)

    def _prior_loss(self, schedule: Schedule) -> Tensor:
        drawn = self._draw(len(self._examples.descriptors), schedule)
        ends_deg, log_errors = infer_range(self.weights, self._noisy_descriptors(drawn, schedule))
        errors_deg = ends_deg - self._examples.range_deg[drawn].T
        end_loss = (errors_deg.square() + _SMOOTH_ERROR_DEG**2).sqrt().mean()
        return end_loss / DEGREES_PER_UNIT + _error_loss(errors_deg.abs(), log_errors)

    def _noisy_descriptors(self, wearings: Tensor, schedule: Schedule) -> Tensor:
        descriptors, mean = self._examples.descriptors[wearings].T, self.weights["descriptor.mean"]
        noise = torch.randn(descriptors.shape, generator=self._generator).to(self.device)
        # The share of time spent at each part of the range varies little between people.
        noise[QUARTILE_FEATURES] *= _QUARTILE_NOISE_SHARE
        kept_share = 1 - schedule.descriptor_dropout
        is_kept = torch.rand(descriptors.shape, generator=self._generator) < kept_share
        thinned = mean + (descriptors - mean) * is_kept.to(self.device) / kept_share
        return thinned + schedule.descriptor_noise * self.weights["descriptor.deviation"] * noise


def trainer_for(recipe: Recipe) -> type[Trainer]:
    return PriorTrainer if recipe.prior else Trainer


def _error_loss(errors_deg: Tensor, log_expected: Tensor) -> Tensor:
    """The Laplace likelihood, which teaches a network the size of its own errors."""
    return _ERROR_HEAD_WEIGHT * (log_expected + errors_deg.detach() / log_expected.exp()).mean()
