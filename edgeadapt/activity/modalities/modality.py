"""What each kind of sensor must provide, with the behaviour that most of them share.

A *signature* is a window's short description on a fixed physical scale, so that distances between
signatures mean the same for any wearer. Placement and `unknown` are judged on them.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.modalities.emg_filter import EmgFilter
from edgeadapt.activity.settings import ActivitySettings, Variation
from edgeadapt.activity.windows import LARGEST_READING, Indices, Labelled, Windows, spread
from edgeadapt.compute.backend import Floats
from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.tracking.cleaning import Cleaner
from edgeadapt.tracking.samples import Rows, Signal

if TYPE_CHECKING:
    from numpy.random import Generator


PARTS = 4
"""A piece of raw rows has this many vital signs in turn."""
_MOST_PIECES = 400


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
    guesses: Rows | None = None
    """Each unlabelled window's membership of each class, if they show every class."""
    in_words: str = ""
    """What was corrected, apart from the gain."""


class Modality(ABC):
    unknown_beyond: float
    """The distance, between signatures, at which a window is unlike an example."""
    strange_beyond: float
    """The same, for that distance times the oddness that the heads give."""
    moved_beyond: float
    """The distance between the poses' columns at which the sensor has been put on anew."""
    emphasis: Rows | float = 1.0
    """The weight of each feature, once the head has brought all to one scale."""
    unsuited_transformations = frozenset({"channel_shuffle", "rotation", "negation"})
    may_be_a_ring = False
    advice = "Go through the activities that you taught."
    piece_s = 1.0
    """Movement and faults are looked for in pieces of this length."""
    teaching_rounds = 1
    needs_placement = False
    """Without a known placement one still posture passes for another, so none is named."""
    faults: Sequence[str] = ()
    """What `inspect` can find."""
    pieces_to_recover = 1
    lifeless_s = 0.0
    """With only noise for this long, nobody wears the sensor. 0 if that cannot be told."""
    vital_floor = 0.0
    """Changes in a vital sign that are smaller than this are the sensor's own wander."""

    def __init__(self, settings: ActivitySettings, rate_hz: float, units: str, ring: bool | None):
        """The rate and units are the model's. `ring` is the sensor's."""
        self.settings, self.rate_hz, self.units, self.ring = settings, rate_hz, units, ring

    # Raw rows, with the model's channels.

    @classmethod
    def model_units(cls, signal: Signal) -> str:
        """What a model that is trained on this signal works in."""
        return signal.units or "counts"

    def unit_factors(self, signal: Signal) -> Rows | float:
        """From the signal's units to the model's."""
        if (signal.units or self.units).strip().casefold() != self.units.casefold():
            raise unconvertible(signal, self.units, [self.units])
        return 1.0

    def refuse_wrong_units(self, rows: Rows, signal: Signal) -> None:
        pieces = self.pieces(rows, signal.rate_hz)
        if len(pieces) and (contradiction := self._contradiction(pieces, signal)):
            raise CalibrationRefused(contradiction)

    def _contradiction(self, pieces: Rows, signal: Signal) -> str | None:
        """How the readings contradict their units, and the remedy."""
        return None

    def cleaner(self, signal: Signal) -> Cleaner | None:
        """What runs before resampling."""
        return None

    def filter(self, signal: Signal) -> EmgFilter | None:
        """What runs after it."""
        return None

    def piece_rows(self, rate_hz: float) -> int:
        return PARTS * max(1, round(self.piece_s * rate_hz / PARTS))

    def pieces(self, rows: Rows, rate_hz: float, columns: Sequence[int] | None = None) -> Rows:
        """(pieces, rows, channels): a bounded sample, spread over the rows, that has no holes."""
        length = self.piece_rows(rate_hz)
        pieces = rows[: len(rows) // length * length].reshape(-1, length, rows.shape[1])
        pieces = pieces[spread(range(len(pieces)), _MOST_PIECES)][..., columns or slice(None)]
        return pieces[(np.abs(pieces) < LARGEST_READING).all(axis=(1, 2))].astype(np.float64)

    def moving_s(self, rows: Rows, columns: Sequence[int], rate_hz: float) -> float:
        pieces, length = self.pieces(rows, rate_hz, columns), self.piece_rows(rate_hz)
        moving = int(self._are_moving(pieces, rate_hz).sum()) if len(pieces) else 0
        return moving * max(length, len(rows) / _MOST_PIECES) / rate_hz

    def inspect(self, pieces: Rows, rate_hz: float) -> tuple[Indices, Rows]:
        """From pieces in the model's units: for each piece and channel, 0 or its fault's place in
        `faults`, from 1; and the vital signs, (pieces, `PARTS`, signs), which a body makes vary."""
        return np.zeros(pieces[:, 0].shape, np.intp), np.empty((len(pieces), PARTS, 0))

    def can_do_without(self, channels: Sequence[int]) -> bool:
        return False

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
            windows = self._compressed(windows)
        return windows.transpose(1, 0, 2)

    @abstractmethod
    def _compressed(self, windows: Floats) -> Floats:
        """Rest and vigorous movement differ a hundredfold in size, and both hold detail, so the
        compact networks read a roughly logarithmic version: (windows, frames, input channels)."""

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

    # For the recogniser. After `size`, windows were divided by the wearing's size.

    @abstractmethod
    def size(self, windows: Windows) -> float:
        """Typical of these windows, in the model's units."""

    def describe(self, windows: Windows) -> tuple[Rows, Rows]:
        return self.features(windows), self.signatures(windows)

    @abstractmethod
    def features(self, windows: Windows) -> Rows: ...

    @abstractmethod
    def signatures(self, windows: Windows) -> Rows: ...

    def log_priors(self, examples: Labelled) -> Rows:
        """How much each class is favoured in a close call."""
        return np.zeros(examples.class_count)

    @abstractmethod
    def place(self, examples: Labelled, unlabelled: Windows, prompted: bool) -> Placement | None:
        """None if the unlabelled windows show too few of the classes to tell.

        If `prompted`, the wearer was asked for every class, and nothing else.
        """

    def has_shifted(self, centres: Rows, recent: Rows) -> bool:
        """Whether recent signatures, oldest first, clearly show the classes placed otherwise."""
        return False

    def is_posture(self, signature: Rows) -> bool:
        return False

    def confirms(self, centres: Rows, recent: Rows) -> bool | None:
        """Whether they show the placement of the examples. None if they show too little."""
        return None


def unconvertible(signal: Signal, units: str, known: list[str]) -> EdgeAdaptError:
    return EdgeAdaptError(
        f"The model reads {units}, and {signal.units} cannot be converted to that. "
        f"Give the readings in {' or '.join(known)}, or choose a model for this sensor."
    )
