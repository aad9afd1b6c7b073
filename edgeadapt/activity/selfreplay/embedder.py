"""A model's encoder on the device: embeddings of windows, and ReplaySSL to adapt them."""

from copy import copy
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.modalities import modality_for
from edgeadapt.activity.modalities.modality import Modality
from edgeadapt.activity.selfreplay.encoder import Shapes, embed, encoder_shapes
from edgeadapt.activity.selfreplay.replay import (
    objective_for,
    replay_batches,
    replay_bytes,
    replay_steps,
)
from edgeadapt.activity.settings import CpcSettings, SimClrSettings, Variation, unusable_model
from edgeadapt.activity.windows import in_batches
from edgeadapt.compute.backend import Arrays, Floats
from edgeadapt.compute.forward_backend import ForwardBackend
from edgeadapt.compute.memory import available_bytes
from edgeadapt.errors import CalibrationRefused
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.messages import BYTES_PER_MB

# A replay that takes a weight past this has diverged.
_LARGEST_WEIGHT = 1e3
_BACKEND = ForwardBackend()


class Embedder:
    """Takes conditioned windows, (windows, rows, channels), of any length that the network spans.

    Times `gain`, they are in the model's units. It never changes, so threads may share it.
    """

    def __init__(self, model: ModelFile) -> None:
        self._model = model
        self._modality = modality_for(model)
        self._settings, self._objective = self._modality.settings, objective_for(self._modality)
        self._weights: Arrays = model.weights
        self.adapted_weights: Arrays = {}
        """Those that a replay changed."""
        if not spans_a_window(self._modality):
            raise unusable_model(model, "its window is too short for its network")
        for name, shape in weight_shapes(self._modality).items():
            weight = model.weights.get(name)
            if weight is None or weight.shape != shape or weight.dtype != np.float32:
                raise unusable_model(model, f"the weights {name!r} do not fit its settings")

    def with_adapted(self, weights: Arrays) -> Self:
        adapted = copy(self)
        adapted.adapted_weights, adapted._weights = weights, {**self._model.weights, **weights}
        return adapted

    def embed(self, windows: NDArray[Any], gain: float = 1.0) -> Floats:
        """(windows, features). A window's last digits may depend on how many come with it."""
        weights, embeddings = self._weights, []
        for batch in in_batches(windows):
            inputs = self._modality.network_input(self._scaled(batch, gain))
            embeddings.append(embed(_BACKEND, self._settings.network, weights, inputs, None))
        return embeddings[0] if len(embeddings) == 1 else np.concatenate(embeddings)

    def replay(self, windows: NDArray[Any], seed: int = 0, gain: float = 1.0) -> Self:
        """The model adapted to these windows, always starting from its pre-trained weights."""
        # `autograd` costs a daemon megabytes, which it should not pay until it replays.
        from edgeadapt.compute.numpy_backend import NumpyBackend

        replay, weights = self._settings.replay, self._model.weights
        if len(windows) < 2 or not replay.steps:
            return self.with_adapted({})
        count = min(len(windows), replay.max_windows)
        scaled, rng = self._scaled(windows, gain), np.random.default_rng(seed)
        batches = replay_batches(self._objective, scaled, replay, rng)
        batch = next(batches)
        self._refuse_past_memory(
            replay_bytes(self._settings, self._objective, weights, batch, count)
        )
        with np.errstate(all="ignore"):
            replayed = replay_steps(
                NumpyBackend(), self._objective, weights, chain([batch], batches), replay
            )
        heads = self._objective.head_shapes()
        adapted = {name: weight for name, weight in replayed.items() if name not in heads}
        is_sound = all(np.abs(weight).max() < _LARGEST_WEIGHT for weight in adapted.values())
        return self.with_adapted(adapted if is_sound else {})

    def _scaled(self, windows: NDArray[Any], gain: float) -> Floats:
        return np.multiply(windows, gain / self._settings.input_scale, dtype=np.float32, order="C")

    def _refuse_past_memory(self, needed_bytes: int) -> None:
        if needed_bytes > (free_bytes := available_bytes()):
            raise CalibrationRefused(
                f"Adapting {self._model.name} takes about {needed_bytes / BYTES_PER_MB:.0f} MB of "
                f"memory, and {free_bytes / BYTES_PER_MB:.0f} MB is available. Use a smaller "
                "model, such as a shipped one, or free some memory."
            )


def spans_a_window(modality: Modality) -> bool:
    """Whether a window leaves the network as many frames as its objective needs."""
    settings = modality.settings
    objective, rows, frames_needed = settings.objective, settings.window_rows, 1
    if isinstance(objective, SimClrSettings) and isinstance(objective.views, Variation):
        rows = min(rows, objective.views.max_rows)
    if isinstance(objective, CpcSettings):
        frames_needed += objective.first_horizon
    inputs = modality.network_input(np.ones((1, rows, settings.channel_count), np.float32))
    return settings.network.frames_from(len(inputs)) >= frames_needed


def weight_shapes(modality: Modality) -> Shapes:
    """Every weight of a model with these settings, the objective's included."""
    settings = modality.settings
    inputs = modality.network_input(np.ones((1, 2, settings.channel_count), np.float32))
    return encoder_shapes(settings.network, inputs.shape[2]) | objective_for(modality).head_shapes()
