"""One wearing's classifier: what describes a window, the heads that vote, and its stored arrays."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.heads import Confusion, Head, class_scores, fit_discriminant
from edgeadapt.activity.modalities.modality import Modality, Placement
from edgeadapt.activity.selfreplay.embedder import Embedder
from edgeadapt.activity.windows import Indices, Windows, in_batches, softmax, squared_distances
from edgeadapt.tracking.samples import Rows

# Two heads that vote generalise better than one head on everything.
_EMBEDDING_VOTE = 0.4
_UNKNOWN_SOFTNESS = 0.05


@dataclass(frozen=True, slots=True)
class Learner:
    """Takes windows that were divided by `size`.

    A window's description is its embedding, followed by any hand-made features.
    """

    modality: Modality
    embedder: Embedder
    fit_embedding: Callable[[Rows, Rows], Head]
    has_features: bool
    size: float = 1.0
    """Typical of the wearing's readings, in the model's units."""

    def replayed(self, windows: Windows, seed: int) -> "Learner":
        return replace(
            self,
            embedder=self.embedder.replay(windows, seed, self.modality.encoder_gain(self.size)),
        )

    def embed(self, windows: Windows) -> Rows:
        return self.embedder.embed(windows, self.modality.encoder_gain(self.size)).astype(
            np.float64
        )

    def features(self, windows: Windows) -> Rows:
        if not self.has_features:
            return np.empty((len(windows), 0))
        return np.concatenate([self.modality.features(batch) for batch in in_batches(windows)])

    def describe(self, windows: Windows) -> Rows:
        return np.hstack([self.embed(windows), self.features(windows)])

    def fit(self, descriptions: Rows, memberships: Rows) -> dict[str, Head]:
        embeddings, features = self._parts(descriptions)
        heads = {"embedding": self.fit_embedding(embeddings, memberships)}
        if features.size:
            heads["features"] = fit_discriminant(features, memberships, self.modality.emphasis)
        return heads

    def scores(self, heads: Mapping[str, Head], descriptions: Rows) -> Rows:
        embeddings, features = self._parts(descriptions)
        scores = class_scores(heads["embedding"], embeddings)
        if not features.size:
            return scores
        by_features = class_scores(heads["features"], features)
        return _EMBEDDING_VOTE * scores + (1 - _EMBEDDING_VOTE) * by_features

    def fit_and_score(self, descriptions: Rows, memberships: Rows, asked: Rows) -> Rows:
        return self.scores(self.fit(descriptions, memberships), asked)

    def _parts(self, descriptions: Rows) -> tuple[Rows, Rows]:
        width = self.modality.settings.embedding_width
        return descriptions[:, :width], descriptions[:, width:]


@dataclass(frozen=True, slots=True)
class Recogniser:
    """It judges each window alone."""

    learner: Learner
    heads: Mapping[str, Head]
    log_priors: Rows
    known_signatures: Rows
    known_labels: Indices
    """The class of each known signature, in rising order."""
    unknown_beyond: float

    def probabilities(self, windows: Windows) -> Rows:
        """(windows, classes + 1). The last column is for movement unlike anything taught."""
        learner, sized = self.learner, windows / self.learner.size
        chances = softmax(learner.scores(self.heads, learner.describe(sized)) + self.log_priors)
        # A vote for a class counts only if the window is like one of that class's own examples.
        squares = squared_distances(learner.modality.signatures(sized), self.known_signatures)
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
            "known_outlines": self.known_signatures,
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


@dataclass(frozen=True, slots=True)
class Adapted:
    """What a method makes of a calibration's windows."""

    recogniser: Recogniser
    confusion: Confusion | None
    """Cross-validated, on the examples."""
    placement: Placement | None = None
    unverified: bool = False
    """The placement was looked for, and the unlabelled windows showed too little."""
    self_taught_windows: int = 0
