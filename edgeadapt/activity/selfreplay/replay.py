"""ReplaySSL (equations 4 and 5), which is also MetaSSL's inner loop, on any of the objectives."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from math import prod
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.modalities.modality import Modality
from edgeadapt.activity.selfreplay.cpc import Cpc
from edgeadapt.activity.selfreplay.encoder import Shapes
from edgeadapt.activity.selfreplay.multitask import MultiTask
from edgeadapt.activity.selfreplay.simclr import QUEUE, SimClr
from edgeadapt.activity.settings import ActivitySettings, CpcSettings, Replay, SimClrSettings
from edgeadapt.activity.windows import in_batches
from edgeadapt.compute.adam import Adam
from edgeadapt.compute.backend import Array, Arrays, Backend, Dropout, Floats
from edgeadapt.compute.cancellation import stop_if_cancelled

_BYTES_PER_FLOAT = 4
# Arrays of a layer's output size that one gradient holds at once.
_COPIES_PER_LAYER = 3
_COPIES_PER_CONTEXT_LAYER = 8
_COPIES_OF_THE_WEIGHTS = 5


class Objective(Protocol):
    def head_shapes(self) -> Shapes:
        """The weights that it needs besides the encoder's."""

    def batch(self, windows: Floats, rng: "np.random.Generator") -> dict[str, NDArray[Any]]:
        """Everything random but dropout, drawn once. `inputs` is what the encoder reads."""

    def loss(
        self, backend: Backend, weights: Arrays, batch: Arrays, dropout: Dropout | None
    ) -> Array: ...

    def head_floats(self, windows: int, frames: int) -> int:
        """Roughly how many numbers one gradient holds at once, beyond the encoder's."""


def objective_for(modality: Modality) -> Objective:
    chosen = modality.settings.objective
    if isinstance(chosen, SimClrSettings):
        return SimClr(modality, chosen)
    if isinstance(chosen, CpcSettings):
        return Cpc(modality, chosen)
    return MultiTask(modality, chosen)


def replay_batches(
    objective: Objective, windows: Floats, replay: Replay, rng: "np.random.Generator"
) -> Iterator[Arrays]:
    """One for each step. The windows are in order of time."""
    count = min(len(windows), replay.max_windows)
    if not replay.neighbours:
        chosen = windows[np.linspace(0, len(windows) - 1, count).round().astype(int)]
        yield from repeat(objective.batch(chosen, rng), replay.steps)
        return
    assert isinstance(objective, SimClr)
    inputs = np.hstack([objective.modality.network_input(each) for each in in_batches(windows)])
    masks, furthest = objective.masks(count), min(replay.neighbours, len(windows) - 1)
    for _ in range(replay.steps):
        earlier = rng.integers(len(windows) - furthest, size=count)
        later = earlier + rng.integers(1, furthest + 1, size=count)
        yield {"inputs": inputs[:, np.concatenate([earlier, later])], **masks}


def replay_steps(
    backend: Backend,
    objective: Objective,
    weights: Arrays,
    batches: Iterable[Arrays],
    replay: Replay,
    dropout: Dropout | None = None,
) -> Arrays:
    """For every weight but the queue: plain gradient descent as published, or else Adam."""
    fixed = {name: weight for name, weight in weights.items() if name == QUEUE}
    learning = {name: weight for name, weight in weights.items() if name != QUEUE}

    def descend(weights: Arrays, gradients: Arrays) -> dict[str, Array]:
        return {name: weights[name] - replay.learning_rate * gradients[name] for name in weights}

    step = Adam(replay.learning_rate).step if replay.neighbours else descend
    for batch in batches:
        stop_if_cancelled()

        def loss(learning: Arrays, batch: Arrays = batch) -> Array:
            return objective.loss(backend, {**learning, **fixed}, batch, dropout)

        learning = step(learning, backend.value_and_gradient(loss, learning)[1])
    return learning | fixed


def replay_bytes(
    settings: ActivitySettings, objective: Objective, weights: Arrays, batch: Arrays, windows: int
) -> int:
    """An upper estimate of the memory that `replay_steps` takes in NumPy."""
    rows, views, _ = batch["inputs"].shape
    floats = _COPIES_OF_THE_WEIGHTS * sum(prod(weight.shape) for weight in weights.values())
    network, sizes = settings.network, []
    for layer in network.layers:
        rows = layer.frames_from(rows)
        sizes.append(rows * views * layer.width)
    # A layer that is pooled by its maximum is never held whole.
    floats += _COPIES_PER_LAYER * sum(sizes[:-1] if network.pooling == "max" else sizes)
    floats += _COPIES_PER_CONTEXT_LAYER * len(network.context_taps) * sizes[-1]
    return _BYTES_PER_FLOAT * (floats + objective.head_floats(windows, rows))
