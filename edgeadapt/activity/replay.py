"""ReplaySSL (equations 4 and 5), which is also MetaSSL's inner loop."""

from math import prod

from edgeadapt.activity.objectives import Objective
from edgeadapt.activity.objectives.simclr import QUEUE
from edgeadapt.activity.settings import ActivitySettings, Replay
from edgeadapt.compute.backend import Array, Arrays, Backend, Dropout

_BYTES_PER_FLOAT = 4
# Arrays of a layer's output size that one gradient holds at once.
_COPIES_PER_LAYER = 3
_COPIES_PER_CONTEXT_LAYER = 8
_COPIES_OF_THE_WEIGHTS = 5


def replay_steps(
    backend: Backend,
    objective: Objective,
    weights: Arrays,
    batch: Arrays,
    replay: Replay,
    dropout: Dropout | None = None,
) -> Arrays:
    """Plain gradient descent on one batch, for every weight but the queue."""
    fixed = {name: weight for name, weight in weights.items() if name == QUEUE}
    learning = {name: weight for name, weight in weights.items() if name != QUEUE}

    def loss(learning: Arrays) -> Array:
        return objective.loss(backend, {**learning, **fixed}, batch, dropout)

    for _ in range(replay.steps):
        _, gradients = backend.value_and_gradient(loss, learning)
        learning = {
            name: learning[name] - replay.learning_rate * gradients[name] for name in learning
        }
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
