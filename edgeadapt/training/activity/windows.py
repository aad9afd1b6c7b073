"""The pool of conditioned windows that tasks are drawn from."""

import hashlib
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from edgeadapt.activity.conditioning import condition
from edgeadapt.activity.modalities.modality import Modality
from edgeadapt.activity.windows import Indices, whole_window_starts
from edgeadapt.compute.backend import Floats
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.training.activity.archives import NO_LABEL
from edgeadapt.training.activity.recipe import Recipe
from edgeadapt.training.activity.recordings import Recording

_STARTS_PER_WINDOW = 16


class WindowPool:
    """Holds each row once; a window is known by its index. None crosses a change of label."""

    def __init__(self, recordings: Sequence[Recording], recipe: Recipe, modality: Modality):
        rate_hz = modality.rate_hz
        self._window_rows = recipe.window_rows
        self._hop = max(1, recipe.window_rows // _STARTS_PER_WINDOW)
        self._hop_s = self._hop / rate_hz
        pieces, described, first_row = [], [], 0
        domains: dict[str, int] = {}
        classes: dict[str | None, int] = {None: NO_LABEL}
        for recording in recordings:
            for label, rows in _conditioned(recording, recipe, modality):
                if len(starts := whole_window_starts(rows, recipe.window_rows, self._hop)):
                    domain = domains.setdefault(recording.domain, len(domains))
                    number = classes.setdefault(label, len(classes) - 1)
                    described.append(np.broadcast_arrays(first_row + starts, domain, number))
                    pieces.append(rows)
                    first_row += len(rows)
        if sum(len(starts) for starts, _, _ in described) < 2:
            raise EdgeAdaptError(
                f"The recordings hold no unbroken stretch of one label longer than a window, "
                f"{recipe.window_rows / rate_hz + recipe.settle_s:.3g} s. Check --rate, --label "
                "and --domain, or shorten the window with --window-rows."
            )
        self._rows = np.concatenate(pieces)
        self._starts, self.domains, self.labels = np.hstack(described)
        self.domain_count, self.class_count = len(domains), len(classes) - 1
        self._by_domain = _grouped(np.arange(len(self._starts)), self.domains)
        self._by_class = self._classes_of(np.arange(len(self._starts)))
        self._by_domain_and_class = [self._classes_of(members) for members in self._by_domain]

    @property
    def half_overlapping_count(self) -> int:
        return len(self._starts) * self._hop * 2 // self._window_rows

    def digest(self) -> str:
        hashed = hashlib.sha256()
        for array in (self._rows, self._starts, self.domains, self.labels):
            hashed.update(np.ascontiguousarray(array).data)
        return hashed.hexdigest()

    def windows(self, indices: Indices) -> Floats:
        every = sliding_window_view(self._rows, self._window_rows, axis=0).transpose(0, 2, 1)
        return np.ascontiguousarray(every[self._starts[indices]])

    def draw(self, count: int, domain: int | None, rng: Generator) -> Indices:
        """From one domain or from all, with no repeats while there are enough."""
        members = self._by_domain[domain] if domain is not None else None
        size = len(self._starts) if members is None else len(members)
        drawn = np.resize(rng.choice(size, min(count, size), replace=False), count)
        return drawn if members is None else members[drawn]

    def draw_runs(self, count: int, length: int, domain: int | None, rng: Generator) -> Indices:
        """Runs of windows that follow each other in time, as a wearing would give them."""
        members = np.arange(len(self._starts)) if domain is None else self._by_domain[domain]
        steps = np.arange(length) * round(self._window_rows / self._hop)
        return members.take(
            rng.integers(len(members), size=(count, 1)) + steps, mode="wrap"
        ).ravel()

    def draw_episode(
        self, count: int, domain: int | None, span_s: float, rng: Generator
    ) -> tuple[Indices, Indices]:
        """Examples, then as many questions; and the class of each example and of its question.

        As in a guided calibration, a class's examples start within `span_s` of each other, and
        the questions come from anywhere. Without labels, each window is a class of its own.
        """
        classes = self._by_class if domain is None else self._by_domain_and_class[domain]
        if len(classes) == 1:  # Such as a file for each activity, each file being a domain.
            classes = self._by_class
        if len(classes) < 2:
            return np.tile(self.draw(count, domain, rng), 2), np.arange(count)
        episode, when = np.empty((2, count), np.intp), rng.random()
        for turn, index in enumerate(rng.permutation(len(classes))[:count]):
            members, places = classes[index], episode[:, turn :: len(classes)]
            span = min(len(members), int(span_s / self._hop_s) + 1)
            shown = members[int(when * (len(members) - span + 1)) :][:span]
            for row, source in zip(places, (shown, members), strict=True):
                row[:] = source[rng.integers(len(source), size=len(row))]
        return episode.ravel(), np.arange(count) % len(classes)

    def _classes_of(self, members: Indices) -> list[Indices]:
        labelled = members[self.labels[members] != NO_LABEL]
        return _grouped(labelled, self.labels[labelled]) if len(labelled) else []


def _conditioned(
    recording: Recording, recipe: Recipe, modality: Modality
) -> Iterator[tuple[str | None, Floats]]:
    signal, rate_hz = recording.signal, modality.rate_hz
    try:
        modality.refuse_wrong_units(recording.rows, signal)
        for label, stretch in recording.stretches():
            if (stretch.stop - stretch.start) / signal.rate_hz * rate_hz >= recipe.window_rows:
                raw = recording.rows[stretch].astype(np.float64)
                rows = condition(raw, signal, modality)
                yield label, rows[round(recipe.settle_s * rate_hz) :].astype(np.float32)
    except EdgeAdaptError as error:
        raise EdgeAdaptError(f"{recording.name}: {error}") from None


def _grouped(members: Indices, keys: Indices) -> list[Indices]:
    order = np.argsort(keys, kind="stable")
    return np.split(members[order], np.flatnonzero(np.diff(keys[order])) + 1)
