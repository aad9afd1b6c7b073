"""From conditioned windows to classes: the embedding, hand-made features and their heads."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.embedding import Embedder
from edgeadapt.activity.heads import Head, class_scores, fit_discriminant, fit_linear
from edgeadapt.activity.matching import softmax, squared_distances
from edgeadapt.activity.modalities.modality import Modality
from edgeadapt.activity.settings import ActivitySettings
from edgeadapt.activity.windowing import Indices, Windows
from edgeadapt.tracking.estimator import UNKNOWN_CLASS_INDEX
from edgeadapt.tracking.samples import Rows

Arrays = Mapping[str, NDArray[Any]]

# Two heads that vote generalise better than one head on everything.
_EMBEDDING_VOTE = 0.4
# An EMG window's typical level, over the root mean square of a whole recording.
_LEVEL_OVER_RMS = 0.3
_UNKNOWN_SOFTNESS = 0.05
_ROWS_AT_ONCE = 8192


@dataclass(frozen=True, slots=True)
class Learner:
    """Describes windows that were divided by the wearing's `size`, and fits heads to them.

    A description is the embedding, followed by any hand-made features.
    """

    settings: ActivitySettings
    modality: Modality
    embedder: Embedder
    size: float

    @property
    def is_published_method(self) -> bool:
        return self.settings.head == "linear"

    def replayed(self, windows: Windows, seed: int) -> "Learner":
        return replace(self, embedder=self.embedder.replay(self._for_encoder(windows), seed))

    def embed(self, windows: Windows) -> Rows:
        return self.embedder.embed(self._for_encoder(windows)).astype(np.float64)

    def describe(self, windows: Windows) -> Rows:
        if self.is_published_method or not self.settings.features:
            return self.embed(windows)
        parts = np.array_split(windows, len(windows) * windows.shape[1] // _ROWS_AT_ONCE + 1)
        features = np.concatenate([self.modality.features(part) for part in parts if len(part)])
        return np.hstack([self.embed(windows), features])

    def fit(self, descriptions: Rows, memberships: Rows) -> dict[str, Head]:
        embeddings, features = self._parts(descriptions)
        if self.is_published_method:
            return {"embedding": fit_linear(embeddings, memberships)}
        heads = {"embedding": fit_discriminant(embeddings, memberships)}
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

    def predict(self, descriptions: Rows, memberships: Rows, asked: Rows) -> Rows:
        return self.scores(self.fit(descriptions, memberships), asked)

    def _parts(self, descriptions: Rows) -> tuple[Rows, Rows]:
        width = self.settings.embedding_width
        return descriptions[:, :width], descriptions[:, width:]

    def _for_encoder(self, windows: Windows) -> Windows:
        trained_size = _LEVEL_OVER_RMS * self.settings.input_scale
        return windows * (trained_size if self.modality.follows_gain else self.size)


@dataclass(frozen=True, slots=True)
class Recogniser:
    """One wearing's classifier. It judges each window alone."""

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

    def classify(self, windows: Windows) -> Indices:
        parts = np.array_split(windows, len(windows) // 500 + 1)
        chances = np.concatenate([self.probabilities(part) for part in parts])
        answers = chances.argmax(axis=1)
        return np.where(answers == len(self.log_priors), UNKNOWN_CLASS_INDEX, answers)

    def arrays(self) -> dict[str, NDArray[Any]]:
        groups = {**self.heads, "encoder": self.learner.embedder.adapted_weights()}
        return {
            "size": np.array([self.learner.size]),
            "log_priors": self.log_priors,
            "known_outlines": self.known_outlines,
            "known_labels": self.known_labels,
            "unknown_beyond": np.array([self.unknown_beyond]),
        } | {f"{group}/{name}": each for group in groups for name, each in groups[group].items()}


def named_under(group: str, arrays: Arrays) -> dict[str, NDArray[Any]]:
    prefix = f"{group}/"
    return {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
