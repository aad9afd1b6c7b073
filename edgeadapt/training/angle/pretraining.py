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
from edgeadapt.angle.method import as_inputs, network_for
from edgeadapt.angle.network import stored_name
from edgeadapt.angle.settings import AngleSettings, Convention, Design
from edgeadapt.compute.backend import Floats
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.model_file import ModelFile, ModelHeader
from edgeadapt.training.angle.examples import Wearings, recorded_wearings
from edgeadapt.training.angle.pieces import Piece, cut_pieces, find_typical_span
from edgeadapt.training.angle.recipe import Recipe, Schedule
from edgeadapt.training.angle.recordings import Recording
from edgeadapt.training.angle.simulation import simulate_wearings

Report = Callable[[str, int, int], None]
"""Called with a stage's name, its steps done and its steps in all."""

_AUXILIARY_WEIGHT = 0.3
_ERROR_HEAD_WEIGHT = 0.03
_TYPICAL_LOG_ERROR = 1.7
_SMOOTH_ERROR_DEG = 2.0
_MIN_DEVIATION = 0.03
_QUARTILE_NOISE_SHARE = 0.15
_STEP_GAIN = 4.0
_LEVEL_GAIN = 2.0
_WARM_UP_STEPS = 30
_FIXED_WEIGHTS = ("fourier.", "taps.", "descriptor.", "range.")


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
    typical_span = find_typical_span([each.select(channel_sets[0]) for each in recordings])
    weights: dict[str, Floats] = {}
    for channels in channel_sets:
        pieces = cut_pieces([each.select(channels) for each in recordings], typical_span)
        trained = _train_networks(pieces, recipe, typical_span, seed, report)
        weights |= {stored_name(len(channels), name): each for name, each in trained.items()}
    labels = np.concatenate([each.flexion_deg for each in recordings])
    settings = AngleSettings(
        **recipe.model_dump(include=set(Design.model_fields)),
        label_convention=convention,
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


def gather_examples(
    pieces: Sequence[Piece], recipe: Recipe, typical_span: float, seed: int, report: Report = _quiet
) -> TrainingSet:
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    wearings: list[Wearings] = []
    if recipe.fixed_scaling:
        wearings = recorded_wearings(pieces, recipe.network, recipe.fixed_scaling)
    elif recipe.simulation:
        rng = np.random.default_rng(seed)
        for each in simulate_wearings(pieces, recipe.network, recipe.simulation, typical_span, rng):
            wearings.append(each)
            report("Simulating wearings", len(wearings), recipe.simulation.movements)
    return TrainingSet.gather(wearings, device)


def learned_names(weights: dict[str, Tensor]) -> list[str]:
    return [name for name in weights if not name.startswith(_FIXED_WEIGHTS)]


def supervised_loss(
    weights: dict[str, Tensor], examples: TrainingSet, recipe: Recipe, generator: torch.Generator
) -> Tensor:
    """On a random batch. With the squared loss, this is equation 9."""
    design, schedule = recipe.network, recipe.training
    drawn = _draw(len(examples.inputs), schedule, generator, examples.inputs.device)
    wearings = examples.wearing[drawn]
    range_deg = examples.range_deg[wearings].T
    context = range_deg.new_zeros(design.input_width + design.head_width, 1)
    if recipe.prior:
        descriptors = _noisy(examples.descriptors[wearings].T, weights, schedule, generator)
        context = context_of(xp, weights, descriptors, range_deg)
    inputs = examples.inputs[drawn].permute(1, 2, 0).contiguous()
    outputs = network_for(recipe).regress(xp, weights, inputs, examples.present[drawn].T, context)
    width_deg = range_deg[1] - range_deg[0]
    errors_deg = range_deg[0] + width_deg * outputs[:-1] - examples.flexion_deg[drawn].T
    if recipe.loss == "squared":
        return (errors_deg / width_deg).square().mean()
    errors_deg = errors_deg.abs()
    angle_loss = errors_deg[-1].mean() + _AUXILIARY_WEIGHT * errors_deg.mean()
    return angle_loss / DEGREES_PER_UNIT + _error_loss(errors_deg[-1], outputs[-1])


def _train_networks(
    pieces: Sequence[Piece], recipe: Recipe, typical_span: float, seed: int, report: Report
) -> dict[str, Floats]:
    examples = gather_examples(pieces, recipe, typical_span, seed, report)
    generator = torch.Generator().manual_seed(seed)
    weights = _initial_weights(recipe, len(pieces[0].usable), examples, generator)
    learned = learned_names(weights)
    if schedule := recipe.prior_training:
        _optimise(
            [weights[name] for name in learned if name.startswith("prior")],
            lambda: _prior_loss(weights, examples, schedule, generator),
            schedule,
            len(examples.descriptors),
            lambda done, steps: report("Training the range prior", done, steps),
        )
    _optimise(
        [weights[name] for name in learned if not name.startswith("prior")],
        lambda: supervised_loss(weights, examples, recipe, generator),
        recipe.training,
        len(examples.inputs),
        lambda done, steps: report("Training the network", done, steps),
    )
    if not all(weight.isfinite().all() for weight in weights.values()):
        raise EdgeAdaptError("Training diverged. Lower the recipe's learning_rate.")
    return {name: weight.detach().cpu().numpy() for name, weight in weights.items()}


def _initial_weights(
    recipe: Recipe, channels: int, examples: TrainingSet, generator: torch.Generator
) -> dict[str, Tensor]:
    weights = {}
    for name, shape in network_for(recipe).shapes(channels).items():
        bound = 0.0 if name.endswith(".bias") else shape[-1] ** -0.5
        weights[name] = (2 * torch.rand(shape, generator=generator) - 1) * bound
    weights["regressors.bias"][-1] = _TYPICAL_LOG_ERROR
    if not recipe.network.lstm:
        weights["regressors.bias"][:-1] = 0.5
        taps = torch.eye(len(recipe.network.taps_s))
        weights["taps.steps"] = torch.cat([_STEP_GAIN * taps.diff(dim=0), _LEVEL_GAIN * taps[-1:]])
    elif periods := recipe.network.lstm.fourier_periods:
        weights["fourier.frequency"] = 2 * torch.pi / torch.tensor(periods)[:, None, None]
    if recipe.prior:
        weights["prior2.bias"][:, 2:] = _TYPICAL_LOG_ERROR
        weights["descriptor.mean"] = examples.descriptors.mean(dim=0)[:, None]
        weights["descriptor.deviation"] = examples.descriptors.std(dim=0)[:, None] + _MIN_DEVIATION
        weights["range.mean"] = examples.range_deg.mean(dim=0)[:, None]
    return {name: weight.to(examples.inputs.device) for name, weight in weights.items()}


def _prior_loss(
    weights: dict[str, Tensor],
    examples: TrainingSet,
    schedule: Schedule,
    generator: torch.Generator,
) -> Tensor:
    drawn = _draw(len(examples.descriptors), schedule, generator, examples.inputs.device)
    descriptors = _noisy(examples.descriptors[drawn].T, weights, schedule, generator)
    ends_deg, log_errors = infer_range(weights, descriptors)
    errors_deg = ends_deg - examples.range_deg[drawn].T
    end_loss = (errors_deg.square() + _SMOOTH_ERROR_DEG**2).sqrt().mean()
    return end_loss / DEGREES_PER_UNIT + _error_loss(errors_deg.abs(), log_errors)


def _error_loss(errors_deg: Tensor, log_expected: Tensor) -> Tensor:
    """The Laplace likelihood, which teaches a network the size of its own errors."""
    return _ERROR_HEAD_WEIGHT * (log_expected + errors_deg.detach() / log_expected.exp()).mean()


def _draw(
    count: int, schedule: Schedule, generator: torch.Generator, device: torch.device
) -> Tensor:
    return torch.randint(count, (schedule.batch,), generator=generator).to(device)


def _noisy(
    descriptors: Tensor, weights: dict[str, Tensor], schedule: Schedule, generator: torch.Generator
) -> Tensor:
    noise = torch.randn(descriptors.shape, generator=generator).to(descriptors.device)
    # How long the arm dwells where is much the same for everyone, so it may be trusted.
    noise[QUARTILE_FEATURES] *= _QUARTILE_NOISE_SHARE
    kept_share, mean = 1 - schedule.descriptor_dropout, weights["descriptor.mean"]
    is_kept = torch.rand(descriptors.shape, generator=generator).to(mean.device) < kept_share
    thinned = mean + (descriptors - mean) * is_kept / kept_share
    return thinned + schedule.descriptor_noise * weights["descriptor.deviation"] * noise


def _optimise(
    parameters: Sequence[Tensor],
    loss: Callable[[], Tensor],
    schedule: Schedule,
    examples: int,
    report: Callable[[int, int], None],
) -> None:
    steps = schedule.step_count(examples)
    optimiser = torch.optim.AdamW(
        [each.requires_grad_() for each in parameters],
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
        report(step + 1, steps)
