"""What each kind of sensor must provide, with the behaviour that most of them share.

A *signature* is a window's short description on a fixed physical scale, so that distances between
signatures mean the same for any wearer. Placement and `unknown` are judged on them.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.modalities.emg_filter import EmgFilter
from edgeadapt.activity.settings import ActivitySettings, Variation
from edgeadapt.activity.windows import LARGEST_READING, Labelled, Windows
from edgeadapt.compute.backend import Floats
from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.tracking.cleaning import Cleaner
from edgeadapt.tracking.samples import Rows, Signal

if TYPE_CHECKING:
    from numpy.random import Generator


@dataclass(frozen=True, slots=True)
class Clusters:
    centres: Rows
    """Each class's signature in this wearing."""
    memberships: Rows
    """Of each unlabelled window in each class."""


@dataclass(frozen=True, slots=True)
class Placement:
    """How the sensor sits now, against how it sat for the examples."""

    examples: Windows
    """As the sensor would have recorded them now, at unit size."""
    pose: Rows
    """The matrix that takes the taught channels, or axes, to the present ones."""
    gain: float = 1.0
    """The size of the readings, over that of the examples."""
    changes: Mapping[str, float | bool] = field(default_factory=dict)
    """Some of tilt_deg, turn_electrodes, mirrored and gain."""
    clusters: Clusters | None = None
    """If the unlabelled windows show every class."""


class Modality(ABC):
    unknown_beyond: float
    """The distance, between signatures, at which a window is unlike an example."""
    moved_beyond: float
    """The distance between the poses' columns at which the sensor has been put on anew."""
    emphasis: Rows | float = 1.0
    """The weight of each feature, once the head has brought all to one scale."""
    unsuited_transformations = frozenset({"channel_shuffle", "rotation", "negation"})
    model_units: str | None = None
    """What every model of this kind works in, unless it keeps its recordings' units."""
    may_be_a_ring = False
    advice = "Go through the activities that you taught."
    piece_s = 1.0
    """Movement is looked for in pieces of this length."""

    def __init__(self, settings: ActivitySettings, rate_hz: float, units: str, ring: bool | None):
        """The rate and units are the model's. `ring` is the sensor's."""
        self.settings, self.rate_hz, self.units, self.ring = settings, rate_hz, units, ring

    # Raw rows, with the model's channels.

    def unit_factors(self, signal: Signal) -> Rows | float:
        """From the signal's units to the model's."""
        if (signal.units or self.units).strip().casefold() != self.units.casefold():
            raise unconvertible(signal, self.units, [self.units])
        return 1.0

    def refuse_wrong_units(self, rows: Rows, signal: Signal) -> None:
        rows = rows[:: len(rows) // 100_000 + 1]
        rows = rows[np.isfinite(rows).all(axis=1)]
        if len(rows) and (contradiction := self._contradiction(rows, signal)):
            raise CalibrationRefused(contradiction)

    def _contradiction(self, rows: Rows, signal: Signal) -> str | None:
        """How the readings' size contradicts their units, and the remedy."""
        return None

    def cleaner(self, signal: Signal) -> Cleaner | None:
        """What runs before resampling."""
        return None

    def filter(self, signal: Signal) -> EmgFilter | None:
        """What runs after it."""
        return None

    def moving_s(self, rows: Rows, rate_hz: float) -> float:
        length = max(2, round(self.piece_s * rate_hz))
        pieces = rows[: len(rows) // length * length].reshape(-1, length, rows.shape[1])
        pieces = pieces[(np.abs(pieces) < LARGEST_READING).all(axis=(1, 2))]
        return int(self._are_moving(pieces, rate_hz).sum()) * length / rate_hz if len(pieces) else 0

    @abstractmethod
    def _are_moving(self, pieces: Rows, rate_hz: float) -> NDArray[np.bool_]: ...

    # For the encoder: windows that were divided by `input_scale`.

    def input_scale(self, windows: Floats) -> float:
        """Typical of a training set's conditioned windows."""
        return float(np.sqrt(np.mean(np.square(windows, dtype=np.float64))))

    def encoder_gain(self, size: float) -> float:
        """From windows at unit size to the model's units."""
        return size

    def network_input(self, windows: Floats) -> Floats:
        """(rows, windows, input channels)."""
        if self.settings.network.front_end == "compressed":
            by_channel = np.ascontiguousarray(windows.transpose(2, 0, 1))
            windows = np.ascontiguousarray(self._compressed(by_channel).transpose(1, 2, 0))
        return windows.transpose(1, 0, 2)

    @abstractmethod
    def _compressed(self, channels: Floats) -> Floats:
        """Rest and vigorous movement differ a hundredfold in size, and both hold detail, so the
        compact networks read a roughly logarithmic version of (channels, windows, rows)."""

    def varied(self, windows: Floats, gains: Floats, how: Variation, rng: "Generator") -> Floats:
        """Each window as a repeat of its activity might be."""
        return windows * gains

    def worn_otherwise(self, windows: Floats, rng: "Generator") -> Floats:
        """All the windows as one other placement would give them: a domain that nobody recorded."""
        channels = windows.shape[2]
        gains = np.exp(0.4 * rng.standard_normal() + 0.2 * rng.standard_normal(channels))
        if self.settings.ring:
            order = np.roll(np.arange(channels)[:: rng.choice([-1, 1])], rng.integers(channels))
            windows = windows[:, :, order]
        return windows * gains.astype(np.float32)

    def rotated_at_random(self, windows: Floats, rng: "Generator") -> NDArray[Any]:
        """The published transformation `rotation`, where it suits."""
        raise NotImplementedError

    # For the recogniser. After `size` and `are_sound`, windows were divided by the wearing's size.

    @abstractmethod
    def size(self, windows: Windows) -> float:
        """Typical of these windows, in the model's units."""

    def are_sound(self, windows: Windows, size: float) -> NDArray[np.bool_]:
        return np.isfinite(windows[..., 0].sum(axis=1))

    @abstractmethod
    def features(self, windows: Windows) -> Rows: ...

    @abstractmethod
    def signatures(self, windows: Windows) -> Rows: ...

    def log_priors(self, examples: Labelled) -> Rows:
        """How much each class is favoured in a close call."""
        return np.zeros(examples.class_count)

    @abstractmethod
    def place(self, examples: Labelled, unlabelled: Windows) -> Placement | None:
        """None if the unlabelled windows show too few of the classes to tell."""


def unconvertible(signal: Signal, units: str, known: list[str]) -> EdgeAdaptError:
    return EdgeAdaptError(
        f"The model reads {units}, and {signal.units} cannot be converted to that. "
        f"Give the readings in {' or '.join(known)}, or choose a model for this sensor."
    )
