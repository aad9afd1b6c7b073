"""The published network's body: a Fourier encoding and stacked LSTMs.

After Zuo, Fang, Guo and Qin, "Self-Adaptive Motion Tracking against On-body Displacement of
Flexible Sensors" (NeurIPS 2023).
"""

from typing import Any

from edgeadapt.compute.backend import Array, Arrays


def fourier_features(xp: Any, weights: Arrays, windows: Array, present: Array) -> Array:
    """Equation 3 at each period. A missing channel is all zeros, which no reading can be."""
    if "fourier.frequency" not in weights:
        return windows * present
    phase = windows[:, None] * weights["fourier.frequency"]
    waves = xp.concatenate([xp.cos(phase), xp.sin(phase)], axis=1)
    return (waves * present).reshape(windows.shape[0], -1, windows.shape[2])


def final_states(xp: Any, weights: Arrays, layers: int, sequence: Array) -> Array:
    """Every layer's last hidden and cell states, joined."""
    finals = []
    for layer in range(layers):
        states, cell = lstm(xp, weights, f"lstm{layer}", sequence)
        finals += [states[-1], cell]
        sequence = xp.stack(states)
    return xp.concatenate(finals)


def lstm(xp: Any, weights: Arrays, name: str, inputs: Array) -> tuple[list[Array], Array]:
    """Each step's hidden state, and the last cell state.

    The gates are (input, forget, output, candidate). One tanh serves them all, since
    sigmoid(2z) = (1 + tanh(z)) / 2: the first three hold half of the usual weights.
    """
    recurrent = weights[f"{name}.recurrent"]
    width = recurrent.shape[1]
    states: list[Array] = []
    cell = 0.0
    for driven in weights[f"{name}.weight"] @ inputs + weights[f"{name}.bias"]:
        gates = xp.tanh(driven + recurrent @ states[-1] if states else driven)
        admit, keep, show = (gates[: 3 * width] * 0.5 + 0.5).reshape(3, width, -1)
        cell = keep * cell + admit * gates[3 * width :]
        states.append(show * xp.tanh(cell))
    return states, cell
