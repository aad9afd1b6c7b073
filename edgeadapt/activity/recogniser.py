"""From conditioned windows to classes: the embedding, hand-made features and a head."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity import heads
from edgeadapt.activity.embedding import Embedder
from edgeadapt.activity.matching import squared_distances
from edgeadapt.activity.modalities import Modality
from edgeadapt.activity.settings import ActivitySettings
from edgeadapt.activity.windowing import Indices, Windows
from edgeadapt.tracking.estimator import UNKNOWN_CLASS_INDEX
from edgeadapt.tracking.samples import Rows

_EMBEDDING_EMPHASIS = 1.0
# An EMG window's typical level, over the root mean square of a whole recording.
_LEVEL_OVER_RMS = 0.3
_UNKNOWN_SOFTNESS = 0.05
_ROWS_AT_ONCE = 16_384


@dataclass(frozen=True, slots=True)
class Describer:
    """What a head sees of windows that were divided by the wearing's size."""

    settings: ActivitySettings
    modality: Modality
    embedder: Embedder
    size: float

    def replayed(self, windows: Windows, seed: int) -> "Describer":
        embedder = self.embedder.replay(self._for_encoder(windows), seed)
        return Describer(self.settings, self.modality, embedder, self.size)

    def describe(self, windows: Windows) -> Rows:
        step = max(1, _ROWS_AT_ONCE // windows.shape[1])
        starts = range(0, len(windows), step)
        return np.concatenate([self._describe(windows[start : start + step]) for start in starts])

    def fit_head(self, features: Rows, memberships: Rows, channels: int) -> heads.Head:
        if self.settings.head == "linear":
            return heads.fit_linear(features, memberships)
        emphasis = np.full(features.shape[1], _EMBEDDING_EMPHASIS)
        if self.settings.features:
            emphasis[self.settings.network.layers[-1].width :] = self.modality.emphasis(channels)
        return heads.fit_discriminant(features, memberships, emphasis)

    def _describe(self, windows: Windows) -> Rows:
        embeddings = self.embedder.embed(self._for_encoder(windows)).astype(np.float64)
        if self.settings.head == "linear" or not self.settings.features:
            return embeddings
        return np.hstack([embeddings, self.modality.features(windows)])

    def _for_encoder(self, windows: Windows) -> Windows:
        trained_size = _LEVEL_OVER_RMS * self.settings.input_scale
        return windows * (trained_size if self.modality.follows_gain else self.size)


@dataclass(frozen=True, slots=True)
class Recogniser:
    """One wearing's classifier. It judges each window alone."""

    describer: Describer
    head: heads.Head
    known_outlines: Rows

    def probabilities(self, windows: Windows) -> Rows:
        """(windows, classes + 1). The last column is for movement unlike anything taught."""
        sized, modality = windows / self.describer.size, self.describer.modality
        nearest = squared_distances(modality.outlines(sized), self.known_outlines).min(axis=1)
        excess = np.sqrt(nearest) / modality.unknown_beyond - 1
        unknown = (1 + np.tanh(excess / _UNKNOWN_SOFTNESS))[:, None] / 2
        known = heads.probabilities(self.head, self.describer.describe(sized))
        return np.hstack([known * (1 - unknown), unknown])

    def classify(self, windows: Windows) -> Indices:
        chances = self.probabilities(windows)
        return np.where(chances[:, -1] > 0.5, UNKNOWN_CLASS_INDEX, chances[:, :-1].argmax(axis=1))

    def arrays(self) -> dict[str, NDArray[Any]]:
        adapted = self.describer.embedder.adapted_weights()
        return (
            {"size": np.array([self.describer.size]), "known_outlines": self.known_outlines}
            | {f"head/{name}": array for name, array in self.head.items()}
            | {f"encoder/{name}": array for name, array in adapted.items()}
        )


def named_under(prefix: str, arrays: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    return {
        key.removeprefix(prefix): each for key, each in arrays.items() if key.startswith(prefix)
    }
