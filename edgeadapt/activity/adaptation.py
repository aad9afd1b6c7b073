"""A first calibration: from examples and unlabelled windows to a recogniser, by either method.

All windows here were divided by the learner's size. A model's `head` names its method.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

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
from edgeadapt.activity.self_teaching import TrainingSet, fit_recogniser, self_taught
from edgeadapt.activity.windows import Labelled, Windows, quantile, squared_distances
from edgeadapt.tracking.samples import Rows

_FEWEST_UNLABELLED = 10
_LEAST_SCORE_OF_CENTRES = 0.85
# Both limits on `unknown` are at least wide enough for this share of held-out examples.
_HELD_OUT_KNOWN_SHARE = 0.98
# For the limits on distance and on strangeness in turn.
_BEYOND_TYPICAL, _MOST_WIDENING = np.array([2.5, 12.0]), np.array([1.5, 16.0])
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


def _adapt(
    learner: Learner, examples: Labelled, unlabelled: Windows | None, prompted: bool, _: int
) -> Adapted:
    """The default: move the examples to this placement, and learn from the unlabelled windows."""
    log_priors, placement = learner.modality.log_priors(examples), None
    if unlabelled is not None and len(unlabelled) >= _FEWEST_UNLABELLED:
        placement = learner.modality.place(examples, unlabelled, prompted)
    if unlabelled is not None and placement:
        learner = replace(learner, size=learner.size * placement.gain)
        examples = replace(examples, windows=placement.examples)
        unlabelled = unlabelled / placement.gain
    taught = TrainingSet(examples.windows, learner.describe(examples.windows), examples.memberships)
    confusion, known = _cross_validate(learner, examples, taught.described)

    recogniser = fit_recogniser(learner, taught, taught[:0], known, log_priors)
    if unlabelled is None or placement is None:
        # A few windows cannot correct a placement, but they can show that none is needed.
        is_verified = unlabelled is not None and learner.modality.confirms(
            known.centres, learner.modality.signatures(unlabelled)
        )
        return Adapted(recogniser, confusion, unverified=not is_verified)

    described = learner.describe(unlabelled)
    recogniser = replace(recogniser, known=_widened(known, recogniser.heads, described))
    guessed, count = TrainingSet(unlabelled, described, recogniser.judge(described)), 0
    clustered = placement.guesses if _are_compact(known) else None
    # The guesses show how common each class is, so none needs favouring.
    even = replace(recogniser, log_priors=np.zeros_like(log_priors))
    if learned := self_taught(even, taught, guessed, clustered, prompted):
        recogniser, count = learned
    return Adapted(recogniser, confusion, placement, False, count)


def _adapt_as_published(
    learner: Learner, examples: Labelled, unlabelled: Windows | None, _: bool, seed: int
) -> Adapted:
    """ReplaySSL, then the linear head, with nothing corrected and nothing checked."""
    if unlabelled is None or len(unlabelled) < _FEWEST_UNLABELLED:
        unlabelled = examples.windows
    learner = learner.replayed(unlabelled, seed)
    described, memberships = learner.describe(examples.windows), examples.memberships
    confusion, known = _cross_validate(learner, examples, described)
    heads, windows = learner.fit(described, memberships), examples.windows.astype(np.float32)
    log_priors = np.zeros(examples.class_count)
    return Adapted(Recogniser(learner, heads, log_priors, known, windows, memberships), confusion)


@dataclass(frozen=True, slots=True)
class Method:
    adapt: Callable[[Learner, Labelled, Windows | None, bool, int], Adapted]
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


def _widened(known: Known, heads: Heads, unlabelled: Described) -> Known:
    """Limits that suit this wearing.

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
    return Known(known.signatures, known.labels, *limits)


def _are_compact(known: Known) -> bool:
    """Guesses come from one centre for each class, which blurs classes that intermingle."""
    nearest = squared_distances(known.signatures, known.centres).argmin(axis=1)
    score = macro_f1(confusion_counts(known.labels, nearest, len(known.centres)))
    return score >= _LEAST_SCORE_OF_CENTRES
