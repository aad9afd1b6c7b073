"""The networks, as plain functions of an array namespace: torch trains them and NumPy runs them.

After Zuo, Fang, Guo and Qin, "Self-Adaptive Motion Tracking against On-body Displacement of
Flexible Sensors" (NeurIPS 2023). Windows are (taps, channels, count); the count is always last.
"""

from typing import Any

from edgeadapt.angle.profile import descriptor_size
from edgeadapt.angle.settings import Design, Network
from edgeadapt.compute.backend import Array, Arrays, relu

DEGREES_PER_UNIT = 30.0
"""The networks see and give ranges in this unit, so that their values are near one."""


def affine(windows: Array, scale: Array, bias: Array) -> Array:
    """Equation 2, from a start of zeros. A bias of one is half a span: pi in the paper's phase."""
    return windows * (1 + scale) + bias * 0.5


def fourier_features(xp: Any, weights: Arrays, windows: Array, present: Array) -> Array:
    """Equation 3 at each period. A missing channel is all zeros, which no reading can be."""
    if "fourier.frequency" not in weights:
        return windows * present
    phase = windows[:, None] * weights["fourier.frequency"]
    waves = xp.concatenate([xp.cos(phase), xp.sin(phase) * weights["fourier.amplitude"]], axis=1)
    return (waves * present).reshape(windows.shape[0], -1, windows.shape[2])


def lstm(xp: Any, weights: Arrays, name: str, inputs: Array) -> tuple[list[Array], Array]:
    """Each step's hidden state, and the last cell state.

    The gates are (input, forget, output, candidate). One tanh serves them all, since
    sigmoid(2z) = (1 + tanh(z)) / 2: the first three hold half of the usual weights.
    """
    recurrent = weights[f"{name}.recurrent"]
    width = recurrent.shape[1]
    states: list[Array] = []
    cell = 0.0
    for driven in _dense(weights, name, inputs):
        gates = xp.tanh(driven + recurrent @ states[-1] if states else driven)
        admit, keep, show = (gates[: 3 * width] * 0.5 + 0.5).reshape(3, width, -1)
        cell = keep * cell + admit * gates[3 * width :]
        states.append(show * xp.tanh(cell))
    return states, cell


def regress(
    xp: Any,
    network: Network,
    weights: Arrays,
    windows: Array,
    present: Array,
    context: Array,
) -> Array:
    """(taps + 1, count): the angle at each tap, then the log of the last one's expected error.

    Angles are positions in the calibration's range, and the error is in degrees. The last tap's
    is the main regressor, and the others are the auxiliary ones (equations 4 and 5).
    """
    features = fourier_features(xp, weights, windows, present)
    sequence = relu(_dense(weights, "input", features) + context[: network.input_width])
    finals = []
    for layer in range(network.lstm_layers):
        states, cell = lstm(xp, weights, f"lstm{layer}", sequence)
        finals += [states[-1], cell]
        if layer + 1 < network.lstm_layers:
            sequence = xp.stack(states)
    head = _dense(weights, "head", xp.concatenate(finals)) + context[network.input_width :]
    return _dense(weights, "regressors", relu(head))


def describe_context(xp: Any, weights: Arrays, descriptor: Array, range_deg: Array) -> Array:
    """What the LSTM knows of a wearing, as biases for its input layer and its head."""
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
    periods, width = len(network.fourier_periods), network.lstm_width
    shapes: dict[str, tuple[int, ...]] = {}

    def add_dense(name: str, inputs: int, outputs: int, *members: int) -> None:
        shapes[f"{name}.weight"] = (*members, outputs, inputs)
        shapes[f"{name}.bias"] = (*members, outputs, 1)

    if periods:
        shapes["fourier.frequency"] = shapes["fourier.amplitude"] = (periods, 1, 1)
    add_dense("input", channels * max(1, 2 * periods), network.input_width)
    for layer in range(network.lstm_layers):
        add_dense(f"lstm{layer}", width if layer else network.input_width, 4 * width)
        shapes[f"lstm{layer}.recurrent"] = (4 * width, width)
    add_dense("head", 2 * network.lstm_layers * width, network.head_width)
    add_dense("regressors", network.head_width, len(network.taps_s) + 1)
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


def _dense(weights: Arrays, name: str, inputs: Array) -> Array:
    outputs = weights[f"{name}.weight"] @ inputs
    outputs += weights[f"{name}.bias"]
    return outputs


def _standardised(weights: Arrays, descriptor: Array) -> Array:
    return (descriptor - weights["descriptor.mean"]) / weights["descriptor.deviation"]
