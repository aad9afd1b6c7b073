"""The networks, as plain functions of an array namespace: torch trains them and NumPy runs them.

Windows are (taps, channels, count); the count is always last. Equations are numbered as in the
paper that `lstm.py` cites.
"""

from typing import Any

from edgeadapt.angle.discrepancy import lstm
from edgeadapt.angle.profile import descriptor_size
from edgeadapt.angle.settings import Design, Network
from edgeadapt.compute.backend import Array, Arrays, relu

DEGREES_PER_UNIT = 30.0
"""The networks see and give ranges in this unit, so that their values are near one."""


def affine(windows: Array, scale: Array, bias: Array) -> Array:
    """Equation 2, from a start of zeros. A bias of one is half a span: pi in the paper's phase."""
    return windows * (1 + scale) + bias * 0.5


def regress(
    xp: Any, network: Network, weights: Arrays, windows: Array, present: Array, context: Array
) -> Array:
    """(taps + 1, count): the angle at each tap, then the log of the last one's expected error.

    Angles are positions in the calibration's range, and the error is in degrees. The last tap's
    is the main regressor, and the others are the auxiliary ones (equations 4 and 5).
    """
    if network.lstm:
        features = lstm.fourier_features(xp, weights, windows, present)
    else:
        features = _step_features(xp, weights, windows, present)
    hidden = relu(_dense(weights, "input", features) + context[: network.input_width])
    if network.lstm:
        hidden = lstm.final_states(xp, weights, network.lstm.layers, hidden)
    head = relu(_dense(weights, "head", hidden) + context[network.input_width :])
    return _dense(weights, "regressors", head)


def describe_context(xp: Any, weights: Arrays, descriptor: Array, range_deg: Array) -> Array:
    """What `regress` knows of a wearing, as biases for its input layer and its head."""
    ends = (range_deg - weights["range.mean"]) / DEGREES_PER_UNIT
    known = xp.concatenate([_standardised(weights, descriptor), ends])
    return _dense(weights, "context1", relu(_dense(weights, "context0", known)))


def infer_range(weights: Arrays, descriptor: Array) -> tuple[Array, Array]:
    """Each member's lowest and highest flexion, and the log of their expected errors in degrees.

    Both are (members, 2, count).
    """
    hidden = relu(_dense(weights, "prior0", _standardised(weights, descriptor)))
    outputs = _dense(weights, "prior2", relu(_dense(weights, "prior1", hidden)))
    return weights["range.mean"] + DEGREES_PER_UNIT * outputs[:, :2], outputs[:, 2:]


def weight_shapes(design: Design, channels: int) -> dict[str, tuple[int, ...]]:
    network, prior = design.network, design.prior
    taps = len(network.taps_s)
    inputs = channels + 1 if prior else channels  # See `Profile.order`.
    shapes: dict[str, tuple[int, ...]] = {}

    def add_dense(name: str, inputs: int, outputs: int, *members: int) -> None:
        shapes[f"{name}.weight"] = (*members, outputs, inputs)
        shapes[f"{name}.bias"] = (*members, outputs, 1)

    if body := network.lstm:
        if periods := len(body.fourier_periods):
            shapes["fourier.frequency"] = (periods, 1, 1)
        add_dense("input", inputs * max(1, 2 * periods), network.input_width)
        for layer in range(body.layers):
            add_dense(f"lstm{layer}", body.width if layer else network.input_width, 4 * body.width)
            shapes[f"lstm{layer}.recurrent"] = (4 * body.width, body.width)
        add_dense("head", 2 * body.layers * body.width, network.head_width)
    else:
        shapes["taps.steps"] = (taps, taps)
        add_dense("input", inputs * (taps + 1), network.input_width)
        add_dense("head", network.input_width, network.head_width)
    add_dense("regressors", network.head_width, taps + 1)
    if prior:
        described = descriptor_size(channels)
        shapes["descriptor.mean"] = shapes["descriptor.deviation"] = (described, 1)
        shapes["range.mean"] = (2, 1)
        add_dense("context0", described + 2, prior.context_width)
        add_dense("context1", prior.context_width, network.input_width + network.head_width)
        add_dense("prior0", described, prior.width, prior.members)
        add_dense("prior1", prior.width, prior.width, prior.members)
        add_dense("prior2", prior.width, 4, prior.members)
    return shapes


def _step_features(xp: Any, weights: Arrays, windows: Array, present: Array) -> Array:
    """The steps between taps and the last tap's level, which are less alike than the taps."""
    centred = ((windows - 0.5) * present).reshape(windows.shape[0], -1)
    steps = (weights["taps.steps"] @ centred).reshape(-1, windows.shape[2])
    return xp.concatenate([steps, 1 - present])


def _dense(weights: Arrays, name: str, inputs: Array) -> Array:
    outputs = weights[f"{name}.weight"] @ inputs
    outputs += weights[f"{name}.bias"]
    return outputs


def _standardised(weights: Arrays, descriptor: Array) -> Array:
    return (descriptor - weights["descriptor.mean"]) / weights["descriptor.deviation"]
