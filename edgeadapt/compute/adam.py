"""Adam (Kingma and Ba, 2015), on any back end. It takes the steps that `torch.optim.Adam` does."""

from edgeadapt.compute.backend import Array, Arrays

_MEAN_DECAY, _SQUARE_DECAY = 0.9, 0.999


class Adam:
    def __init__(self, learning_rate: float, weight_decay: float = 0.0) -> None:
        self._learning_rate, self._weight_decay = learning_rate, weight_decay
        self._moments: dict[str, tuple[Array, Array]] = {}
        self._steps = 0

    def step(self, weights: Arrays, gradients: Arrays) -> dict[str, Array]:
        """New weights; the given arrays are not changed. Those without a gradient pass through."""
        self._steps += 1
        rate = self._learning_rate / (1 - _MEAN_DECAY**self._steps)
        correction = 1 / (1 - _SQUARE_DECAY**self._steps)
        stepped = dict(weights)
        for name, gradient in gradients.items():
            if self._weight_decay:
                gradient = gradient + self._weight_decay * weights[name]
            mean, square = self._moments.get(name, (0.0, 0.0))
            mean = mean + (1 - _MEAN_DECAY) * (gradient - mean)
            square = square + (1 - _SQUARE_DECAY) * (gradient * gradient - square)
            self._moments[name] = mean, square
            stepped[name] = weights[name] - rate * mean / ((correction * square) ** 0.5 + 1e-8)
        return stepped
