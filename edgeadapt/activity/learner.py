"""Describing windows, by the embedding and by hand-made features, and the heads on each."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from edgeadapt.activity.embedding import Embedder
from edgeadapt.activity.heads import Head, class_scores, fit_discriminant, fit_linear
from edgeadapt.activity.modalities.modality import Modality
from edgeadapt.activity.settings import ActivitySettings
from edgeadapt.activity.windowing import Windows, in_batches
from edgeadapt.tracking.samples import Rows

# Two heads that vote generalise better than one head on everything.
_EMBEDDING_VOTE = 0.4
# An EMG window's typical level, over the root mean square of a whole recording.
_LEVEL_OVER_RMS = 0.3


@dataclass(frozen=True, slots=True)
class Learner:
    """Takes windows that were divided by `size`.

    A window's description is its embedding, followed by any hand-made features.
    """

    settings: ActivitySettings
    modality: Modality
    embedder: Embedder
    size: float = 1.0
    """Typical of the wearing's readings, in the model's units."""

    def replayed(self, windows: Windows, seed: int) -> "Learner":
        return replace(self, embedder=self.embedder.replay(windows, seed, self._encoder_gain))

    def embed(self, windows: Windows) -> Rows:
        return self.embedder.embed(windows, self._encoder_gain).astype(np.float64)

    def features(self, windows: Windows) -> Rows:
        if self.settings.is_published_method or not self.settings.features:
            return np.empty((len(windows), 0))
        return np.concatenate([self.modality.features(batch) for batch in in_batches(windows)])

    def describe(self, windows: Windows) -> Rows:
        return np.hstack([self.embed(windows), self.features(windows)])

    def fit(self, descriptions: Rows, memberships: Rows) -> dict[str, Head]:
        embeddings, features = self._parts(descriptions)
        if self.settings.is_published_method:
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

    def fit_and_score(self, descriptions: Rows, memberships: Rows, asked: Rows) -> Rows:
        return self.scores(self.fit(descriptions, memberships), asked)

    def _parts(self, descriptions: Rows) -> tuple[Rows, Rows]:
        width = self.settings.embedding_width
        return descriptions[:, :width], descriptions[:, width:]

    @property
    def _encoder_gain(self) -> float:
        trained_size = _LEVEL_OVER_RMS * self.settings.input_scale
        return trained_size if self.modality.follows_gain else self.size
