"""The interface that each kind of sensor gives to the recogniser."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from edgeadapt.activity.windowing import Labelled, Windows
from edgeadapt.tracking.samples import Rows


@dataclass(frozen=True, slots=True)
class Clusters:
    centres: Rows
    """Each class's outline in this wearing."""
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


class Modality(Protocol):
    """Every method but `size` takes windows that were divided by the wearing's size."""

    unknown_beyond: float
    """The distance, between outlines, at which a window is unlike an example."""
    moved_beyond: float
    """The distance between the poses' columns at which the sensor has been put on anew."""
    emphasis: Rows | float
    """The weight of each feature, once the head has brought all to one scale."""
    follows_gain: bool
    """Whether the encoder gets the windows at the size that it was trained on."""

    def size(self, windows: Windows) -> float:
        """Typical of these windows, in the model's units."""

    def features(self, windows: Windows) -> Rows: ...

    def outlines(self, windows: Windows) -> Rows:
        """A few values on a fixed scale, on which distances mean the same for any wearer."""

    def log_priors(self, examples: Labelled) -> Rows:
        """How much each class is favoured in a close call."""

    def place(self, examples: Labelled, unlabelled: Windows) -> Placement | None:
        """None if the unlabelled windows show too few of the classes to tell."""
