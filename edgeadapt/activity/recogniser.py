"""One wearing's classifier, and the arrays that a calibration keeps of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.distances import softmax, squared_distances
from edgeadapt.activity.heads import Head
from edgeadapt.activity.learner import Learner
from edgeadapt.activity.windowing import Indices, Windows
from edgeadapt.tracking.samples import Rows

_UNKNOWN_SOFTNESS = 0.05


@dataclass(frozen=True, slots=True)
class Recogniser:
    """It judges each window alone."""

    learner: Learner
    heads: Mapping[str, Head]
    log_priors: Rows
    known_outlines: Rows
    known_labels: Indices
    """The class of each known outline, in rising order."""
    unknown_beyond: float

    def probabilities(self, windows: Windows) -> Rows:
        """(windows, classes + 1). The last column is for movement unlike anything taught."""
        learner, sized = self.learner, windows / self.learner.size
        chances = softmax(learner.scores(self.heads, learner.describe(sized)) + self.log_priors)
        # A vote for a class counts only if the window is like one of that class's own examples.
        squares = squared_distances(learner.modality.outlines(sized), self.known_outlines)
        firsts = np.searchsorted(self.known_labels, np.arange(chances.shape[1]))
        distances = np.sqrt(np.minimum.reduceat(squares, firsts, axis=1))
        excess = distances / self.unknown_beyond - 1
        known = chances * (1 - np.tanh(excess / _UNKNOWN_SOFTNESS)) / 2
        return np.column_stack([known, 1 - known.sum(axis=1)])

    def arrays(self) -> dict[str, NDArray[Any]]:
        groups = {**self.heads, "encoder": self.learner.embedder.adapted_weights}
        return {
            "size": np.array([self.learner.size]),
            "log_priors": self.log_priors,
            "known_outlines": self.known_outlines,
            "known_labels": self.known_labels,
            "unknown_beyond": np.array([self.unknown_beyond]),
        } | {f"{group}/{name}": each for group in groups for name, each in groups[group].items()}

    @classmethod
    def restored(cls, learner: Learner, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """The inverse of `arrays`, given a learner of the same model."""
        groups: dict[str, dict[str, NDArray[Any]]] = {}
        for key, array in arrays.items():
            group, is_grouped, name = key.partition("/")
            if is_grouped:
                groups.setdefault(group, {})[name] = array
        embedder = learner.embedder.with_adapted(groups.pop("encoder", {}))
        return cls(
            replace(learner, embedder=embedder, size=float(arrays["size"][0])),
            groups,
            arrays["log_priors"],
            arrays["known_outlines"],
            arrays["known_labels"],
            float(arrays["unknown_beyond"][0]),
        )
