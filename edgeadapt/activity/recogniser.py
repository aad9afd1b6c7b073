"""One wearing's classifier: what describes a window, the heads that vote, and its stored arrays."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.heads import SHARPNESS, Head, fit_discriminant, scorer, whitened
from edgeadapt.activity.modalities.modality import Modality
from edgeadapt.activity.selfreplay.embedder import Embedder
from edgeadapt.activity.windows import Indices, Windows, distances_to, in_batches, softmax
from edgeadapt.compute.cancellation import stop_if_cancelled
from edgeadapt.tracking.samples import Rows

CALIBRATION_VERSION = 2
"""Version 1 lacks `strange_beyond`, `example_windows`, `example_memberships` and `dead`."""
# Two heads that vote generalise better than one head on everything.
_EMBEDDING_VOTE = 0.4
_UNKNOWN_SOFTNESS = 0.05
# A class with none of the vote must be e^3 times nearer than one with all of it.
_WEAK_VOTE_PENALTY = 3.0

Channels = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Described:
    """A row for each window."""

    embeddings: NDArray[Any]
    features: Rows
    signatures: Rows

    def __getitem__(self, rows: Any) -> "Described":
        return Described(self.embeddings[rows], self.features[rows], self.signatures[rows])

    @classmethod
    def joined(cls, parts: Sequence["Described"]) -> "Described":
        if len(parts) == 1:
            return parts[0]
        columns = zip(*((p.embeddings, p.features, p.signatures) for p in parts), strict=True)
        return cls(*map(np.concatenate, columns))


@dataclass(frozen=True, slots=True)
class Learner:
    """Describes windows that were divided by `size`, and fits heads to the descriptions."""

    modality: Modality
    embedder: Embedder
    fit_embedding: Callable[[Rows, Rows], Head]
    has_features: bool
    size: float = 1.0
    """Typical of the wearing's readings, in the model's units."""
    dead: Channels = ()
    """Faulty channels, which are made up from their neighbours in every window."""

    def replayed(self, windows: Windows, seed: int) -> "Learner":
        windows, gain = without(windows, self.dead), self.modality.encoder_gain(self.size)
        return replace(self, embedder=self.embedder.replay(windows, seed, gain))

    def describe(self, windows: Windows) -> Described:
        gain = self.modality.encoder_gain(self.size)
        return Described.joined(
            [
                Described(self.embedder.embed(batch, gain), *self.modality.describe(batch))
                for batch in in_batches(without(windows, self.dead))
            ]
        )

    def fit(self, described: Described, memberships: Rows) -> "Heads":
        stop_if_cancelled()
        embeddings = described.embeddings.astype(np.float64)
        heads = {"embedding": self.fit_embedding(embeddings, memberships)}
        if self.has_features:
            emphasis = self.modality.emphasis
            heads["features"] = fit_discriminant(described.features, memberships, emphasis)
        return Heads(heads)


class Heads:
    def __init__(self, by_name: Mapping[str, Head]) -> None:
        self.by_name = by_name
        self._of_embeddings = scorer(by_name["embedding"])
        self._of_features = scorer(by_name["features"]) if "features" in by_name else None

    def vote(self, described: Described) -> tuple[Rows, Rows]:
        """Scores, and how odd it would be for each window to be of each class.

        A movement between or beside the taught ones gets only a weak vote from kernel regression,
        and its embedding is far from every example's.
        """
        scores, distances = self._of_embeddings(described.embeddings)
        if self._of_features:
            by_features, _ = self._of_features(described.features)
            scores = by_features + _EMBEDDING_VOTE * (scores - by_features)
        shortfall = np.minimum(SHARPNESS * (1 - 1 / scores.shape[1]) - scores, 2 * SHARPNESS)
        nearest = np.minimum.reduce(distances, axis=1, keepdims=True)
        return scores, np.exp(shortfall * (_WEAK_VOTE_PENALTY / SHARPNESS)) * (nearest * nearest)

    def coordinates(self, described: Described) -> Rows:
        """In the spaces of all the heads, side by side."""
        values = {"embedding": described.embeddings, "features": described.features}
        return np.hstack([whitened(head, values[name]) for name, head in self.by_name.items()])


@dataclass(frozen=True)
class Known:
    """What counts as a taught activity. Anything else is `unknown`."""

    signatures: Rows
    labels: Indices
    """In rising order, one for each signature."""
    unknown_beyond: float
    """The limit on the distance to a class's nearest signature."""
    strange_beyond: float = np.inf
    """The limit on that distance times the oddness that the heads give."""

    @classmethod
    def of(cls, signatures: Rows, labels: Indices, *limits: float) -> "Known":
        order = np.argsort(labels, kind="stable")
        return cls(signatures[order], labels[order], *limits)

    @cached_property
    def centres(self) -> Rows:
        return np.add.reduceat(self.signatures, self._firsts) / np.bincount(self.labels)[:, None]

    @cached_property
    def _firsts(self) -> Indices:
        return np.searchsorted(self.labels, np.arange(self.labels[-1] + 1))

    @cached_property
    def _distances(self) -> Callable[[Rows], Rows]:
        return distances_to(self.signatures.astype(np.float32))

    def distances(self, signatures: Rows) -> Rows:
        """(windows, classes)."""
        to_each = self._distances(signatures.astype(np.float32))
        return np.minimum.reduceat(to_each, self._firsts, axis=1)

    def familiarity(self, signatures: Rows, oddness: Rows) -> Rows:
        """For each window and class, near 1 within both limits and near 0 beyond either."""
        shares = np.maximum(oddness / self.strange_beyond, 1 / self.unknown_beyond)
        excess = self.distances(signatures) * shares - 1
        return 0.5 - 0.5 * np.tanh(excess / _UNKNOWN_SOFTNESS)


@dataclass(frozen=True, slots=True)
class Recogniser:
    """It judges each window alone."""

    learner: Learner
    heads: Heads
    log_priors: Rows
    known: Known
    windows: NDArray[np.float32]
    memberships: Rows
    """With `windows`, what the heads learned from, so that they can be fitted again."""

    def judge(self, described: Described) -> Rows:
        """Chances: (windows, classes + 1). The last is for movement unlike anything taught."""
        scores, oddness = self.heads.vote(described)
        count = len(self.log_priors)  # After a replay, the heads may have a class for the untaught.
        scores[:, :count] += self.log_priors
        chances = np.empty((len(scores), count + 1))
        familiarity = self.known.familiarity(described.signatures, oddness[:, :count])
        taught = np.multiply(softmax(scores)[:, :count], familiarity, out=chances[:, :-1])
        chances[:, -1] = 1 - np.add.reduce(taught, axis=1)
        return chances

    def describe(self, windows: Windows) -> Described:
        """From windows in the model's units."""
        return self.learner.describe(windows / self.learner.size)

    def refitted(self, dead: Channels) -> "Recogniser":
        """The same classes, told apart without some channels."""
        learner = replace(self.learner, dead=dead)
        described = learner.describe(self.windows.astype(np.float64))
        limits = self.known.unknown_beyond, self.known.strange_beyond
        known = Known.of(described.signatures, self.memberships.argmax(axis=1), *limits)
        heads = learner.fit(described, self.memberships)
        return replace(self, learner=learner, heads=heads, known=known)

    def arrays(self) -> dict[str, NDArray[Any]]:
        groups = {**self.heads.by_name, "encoder": self.learner.embedder.adapted_weights}
        return {
            "size": np.array([self.learner.size]),
            "dead": np.array(self.learner.dead, np.int64),
            "log_priors": self.log_priors,
            "known_outlines": self.known.signatures,
            "known_labels": self.known.labels,
            "unknown_beyond": np.array([self.known.unknown_beyond]),
            "strange_beyond": np.array([self.known.strange_beyond]),
            "example_windows": self.windows,
            "example_memberships": self.memberships,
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
        size, dead = float(arrays["size"][0]), tuple(map(int, arrays.get("dead", ())))
        limits = arrays["unknown_beyond"][0], arrays.get("strange_beyond", [np.inf])[0]
        return cls(
            replace(learner, embedder=embedder, size=size, dead=dead),
            Heads(groups),
            arrays["log_priors"],
            Known(arrays["known_outlines"], arrays["known_labels"], *map(float, limits)),
            arrays.get("example_windows", np.empty(0, np.float32)),
            arrays.get("example_memberships", np.empty(0)),
        )


def without(windows: Windows, dead: Channels) -> Windows:
    """Each dead channel as a blend of the live ones on either side, which networks find natural."""
    if not dead:
        return windows
    live, filled = np.delete(np.arange(windows.shape[2]), dead), windows.copy()
    after = np.searchsorted(live, dead)
    filled[..., dead] = (windows[..., live[after - 1]] + windows[..., live[after % len(live)]]) / 2
    return filled
