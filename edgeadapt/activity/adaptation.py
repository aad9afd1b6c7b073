"""A first calibration: from examples and unlabelled windows to a recogniser, by either method.

All windows here were divided by the learner's size. A model's `head` names its method.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edgeadapt.activity.heads import (
    Confusion,
    Head,
    confusion_counts,
    fit_discriminant,
    fit_linear,
    folds,
    macro_f1,
)
from edgeadapt.activity.modalities.modality import Placement
from edgeadapt.activity.recogniser import Described, Heads, Known, Learner, Recogniser
from edgeadapt.activity.windows import Labelled, Mask, Windows, quantile, spread, squared_distances
from edgeadapt.tracking.samples import Rows

_FEW_IN_A_CLASS, _FEW_IN_ALL = 20, 200
_CROP_SHARE = 0.625
_MOST_SELF_TAUGHT = 400
_MOST_STORED = 500
_LEAST_AGREEMENT = 0.5
_LEAST_SCORE_OF_CENTRES = 0.85
_FAMILIAR_SHARE = 0.75
# Both limits on `unknown` are at least wide enough for this share of held-out examples.
_HELD_OUT_KNOWN_SHARE = 0.98
# For the limits on distance and on strangeness in turn.
_BEYOND_TYPICAL, _MOST_WIDENING = np.array([2.5, 12.0]), np.array([1.5, 8.0])
_FEW_EXAMPLES_WIDENING = 1.2
_UNCROWDED_CLASSES = 8


@dataclass(frozen=True, slots=True)
class Adapted:
    recogniser: Recogniser
    confusion: Confusion | None
    """Cross-validated, on the examples."""
    placement: Placement | None = None
    unverified: bool = False
    """The placement was looked for, and the unlabelled windows showed too little."""
    self_taught_windows: int = 0


@dataclass(frozen=True, slots=True)
class TrainingSet:
    windows: Windows
    described: Described
    memberships: Rows

    def __getitem__(self, rows: Any) -> "TrainingSet":
        return TrainingSet(self.windows[rows], self.described[rows], self.memberships[rows])


def _adapt(learner: Learner, examples: Labelled, unlabelled: Windows | None, _: int) -> Adapted:
    """The default: move the examples to this placement, and learn from the unlabelled windows."""
    log_priors, placement = learner.modality.log_priors(examples), None
    if unlabelled is not None and (placement := learner.modality.place(examples, unlabelled)):
        learner = replace(learner, size=learner.size * placement.gain)
        examples = replace(examples, windows=placement.examples)
        unlabelled = unlabelled / placement.gain
    taught = TrainingSet(examples.windows, learner.describe(examples.windows), examples.memberships)
    confusion, known = _cross_validate(learner, examples, taught.described)

    guessed = taught[:0]
    if unlabelled is not None and placement:
        described = learner.describe(unlabelled)
        known, is_known = _widened(
            known, learner.fit(taught.described, taught.memberships), described
        )
        if placement.guesses is not None and _are_compact(known):
            guessed = TrainingSet(unlabelled, described, placement.guesses)[is_known]
            guessed = guessed if agrees(learner, guessed, taught) else guessed[:0]
    if len(guessed.windows):
        log_priors = np.zeros_like(log_priors)  # The guesses show how common each class is.
    recogniser = fit_recogniser(learner, taught, guessed, known, log_priors)
    return Adapted(recogniser, confusion, placement, placement is None, len(guessed.windows))


def _adapt_as_published(
    learner: Learner, examples: Labelled, unlabelled: Windows | None, seed: int
) -> Adapted:
    """ReplaySSL, then the linear head, with nothing corrected and nothing checked."""
    learner = learner.replayed(examples.windows if unlabelled is None else unlabelled, seed)
    described, memberships = learner.describe(examples.windows), examples.memberships
    confusion, known = _cross_validate(learner, examples, described)
    heads, windows = learner.fit(described, memberships), examples.windows.astype(np.float16)
    log_priors = np.zeros(examples.class_count)
    return Adapted(Recogniser(learner, heads, log_priors, known, windows, memberships), confusion)


@dataclass(frozen=True, slots=True)
class Method:
    adapt: Callable[[Learner, Labelled, Windows | None, int], Adapted]
    fit_embedding: Callable[[Rows, Rows], Head]
    takes_features: bool
    overlaps: int
    """How many example windows may start within the length of one."""
    least_above_chance: float
    """Teaching is refused if its cross-validated score is not this far above guessing."""
    replays_later: bool


METHODS = {
    "discriminant": Method(_adapt, fit_discriminant, True, 4, 0.1, replays_later=True),
    "linear": Method(_adapt_as_published, fit_linear, False, 1, -np.inf, replays_later=False),
}


def fit_recogniser(
    learner: Learner, taught: TrainingSet, guessed: TrainingSet, known: Known, log_priors: Rows
) -> Recogniser:
    """Guessed windows that lie well within what is known also extend it."""
    guessed = guessed[spread(range(len(guessed.windows)), _MOST_SELF_TAUGHT)]
    sets = [taught, guessed, *_cropped(learner, taught)]
    described = Described.joined([each.described for each in sets])
    heads = learner.fit(described, np.concatenate([each.memberships for each in sets]))
    signatures = guessed.described.signatures
    familiar = known.distances(signatures).min(axis=1) < _FAMILIAR_SHARE * known.unknown_beyond
    known = Known.of(
        np.concatenate([known.signatures, signatures[familiar]]),
        np.concatenate([known.labels, guessed.memberships[familiar].argmax(axis=1)]),
        known.unknown_beyond,
        known.strange_beyond,
    )
    stored = guessed[spread(range(len(signatures)), _MOST_STORED - len(taught.windows))]
    windows = np.concatenate([taught.windows, stored.windows]).clip(-6e4, 6e4).astype(np.float16)
    memberships = np.concatenate([taught.memberships, stored.memberships])
    return Recogniser(learner, heads, log_priors, known, windows, memberships)


def agrees(learner: Learner, guessed: TrainingSet, taught: TrainingSet) -> bool:
    """Reverse validation: heads that learn from the guesses alone must recognise the examples."""
    guessed = guessed[spread(range(len(guessed.windows)), _MOST_SELF_TAUGHT)]
    present = guessed.memberships.sum(axis=0) >= 1
    if present.sum() < 2:
        return False
    asked = taught[present[taught.memberships.argmax(axis=1)]]
    heads = learner.fit(guessed.described, guessed.memberships[:, present])
    answers = heads.vote(asked.described)[0].argmax(axis=1)
    return bool(
        np.mean(answers == asked.memberships[:, present].argmax(axis=1)) >= _LEAST_AGREEMENT
    )


def _cross_validate(
    learner: Learner, examples: Labelled, described: Described
) -> tuple[Confusion | None, Known]:
    """How well held-out examples are recognised, and how far from the others they lie."""
    modality, labels, signatures = learner.modality, examples.labels, described.signatures
    # One or two separate windows say little of how a class varies, so the limits widen.
    places = set(zip(labels, examples.starts // examples.windows.shape[1], strict=True))
    in_a_class = len(places) / examples.class_count
    crowding = max(1, examples.class_count / _UNCROWDED_CLASSES)  # Many classes split the vote.
    limits = np.array(
        [
            modality.unknown_beyond * (2 / in_a_class**0.5 if in_a_class <= 2 else 1),
            modality.strange_beyond * np.exp(_FEW_EXAMPLES_WIDENING / in_a_class) * crowding,
        ]
    )
    if not (pairs := folds(examples)):
        return None, Known.of(signatures, labels, *limits)
    scores, oddness, distances = np.empty((3, *examples.memberships.shape))
    for kept, held in pairs:
        heads = learner.fit(described[kept], examples.memberships[kept])
        scores[held], oddness[held] = heads.vote(described[held])
        distances[held] = Known.of(signatures[kept], labels[kept], 1).distances(signatures[held])
    answers = scores.argmax(axis=1)
    if len(right := np.flatnonzero(answers == labels)):
        own = np.stack([distances, distances * oddness])[:, right, labels[right]]
        limits = np.maximum(limits, np.sort(own)[:, int(_HELD_OUT_KNOWN_SHARE * len(right))])
    confusion = confusion_counts(labels, answers, examples.class_count)
    return confusion, Known.of(signatures, labels, *limits)


def _widened(known: Known, heads: Heads, unlabelled: Described) -> tuple[Known, Mask]:
    """Limits that suit this wearing, and which of its windows are within them.

    Every class differs a little from its examples in another wearing. The typical class says by
    how much, so that one untaught movement among the windows does not.
    """
    scores, oddness = heads.vote(unlabelled)
    rows, answers = np.arange(len(scores)), scores.argmax(axis=1)
    distances = known.distances(unlabelled.signatures)[rows, answers]
    both = np.column_stack([distances, distances * oddness[rows, answers]])
    by_class = [
        [quantile(each, 0.5) for each in both[answers == c].T] for c in set(answers.tolist())
    ]
    typical = np.array([quantile(each, 0.49) for each in np.transpose(by_class)])
    limits = np.array([known.unknown_beyond, known.strange_beyond])
    limits = np.clip(typical * _BEYOND_TYPICAL, limits, limits * _MOST_WIDENING)
    return Known(known.signatures, known.labels, *limits), (both < limits).all(axis=1)


def _are_compact(known: Known) -> bool:
    """Guesses come from one centre for each class, which blurs classes that intermingle."""
    nearest = squared_distances(known.signatures, known.centres).argmin(axis=1)
    score = macro_f1(confusion_counts(known.labels, nearest, len(known.centres)))
    return score >= _LEAST_SCORE_OF_CENTRES


def _cropped(learner: Learner, taught: TrainingSet) -> list[TrainingSet]:
    """Where examples are few, the start and the end of each, repeated to fill a window."""
    count, length, _ = taught.windows.shape
    if count > min(_FEW_IN_A_CLASS * taught.memberships.shape[1], _FEW_IN_ALL):
        return []
    crop_rows = round(_CROP_SHARE * length)
    start = np.arange(length) % crop_rows
    crops = (taught.windows[:, rows] for rows in (start, start + length - crop_rows))
    return [TrainingSet(each, learner.describe(each), taught.memberships) for each in crops]
