"""The default method: correct the placement, replay, learn from unlabelled windows, fit heads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edgeadapt.activity.heads import confusion_counts, cross_validate, macro_f1
from edgeadapt.activity.recogniser import Adapted, Learner, Recogniser
from edgeadapt.activity.windows import (
    Indices,
    Labelled,
    Windows,
    nearest_distances,
    squared_distances,
)
from edgeadapt.tracking.samples import Rows

_FEW_IN_A_CLASS, _FEW_IN_ALL = 20, 200
_CROP_SHARE = 0.625
_MOST_SELF_TAUGHT = 400
_LEAST_AGREEMENT = 0.5
_LEAST_SCORE_OF_CENTRES = 0.85
_FAMILIAR_SHARE = 0.75


@dataclass(frozen=True, slots=True)
class TrainingSet:
    """Windows, as a recogniser learns from them."""

    descriptions: Rows
    memberships: Rows
    signatures: Rows
    """Of those windows that show what counts as a known activity."""
    labels: Indices
    """One for each signature."""


def adapt(learner: Learner, examples: Labelled, unlabelled: Windows | None, seed: int) -> Adapted:
    """Both sets of windows are divided by `learner.size`, which is that of the examples."""
    log_priors, placement, guessed = learner.modality.log_priors(examples), None, None
    if unlabelled is not None and (placement := learner.modality.place(examples, unlabelled)):
        learner = replace(learner, size=learner.size * placement.gain)
        examples = replace(examples, windows=placement.examples)
        unlabelled = unlabelled / placement.gain
    learner, embeddings = _replay_unless_worse(learner, examples, unlabelled, seed)
    taught = taught_set(learner, examples, embeddings)

    centres = examples.class_means(taught.signatures)
    if (
        unlabelled is not None
        and placement
        and placement.clusters
        and _are_compact(taught, centres)
    ):
        shifts = placement.clusters.centres - centres
        taught = replace(taught, signatures=taught.signatures + shifts[examples.labels])
        guessed = _guessed_set(learner, taught, unlabelled, placement.clusters.memberships)
    if guessed:
        log_priors = np.zeros_like(log_priors)  # The guesses show how common each class is.
    sets = [taught, *filter(None, [guessed, _cropped_set(learner, examples.windows, taught)])]
    return Adapted(
        recogniser_from(learner, examples, sets, log_priors),
        cross_validate(learner.fit_and_score, taught.descriptions, examples),
        placement,
        placement is None,
        len(guessed.descriptions) if guessed else 0,
    )


def _replay_unless_worse(
    learner: Learner, examples: Labelled, unlabelled: Windows | None, seed: int
) -> tuple[Learner, Rows]:
    """The better learner, and its embeddings of the examples."""
    replayed = learner.replayed(examples.windows if unlabelled is None else unlabelled, seed)
    plain, adapted = ((each, each.embed(examples.windows)) for each in (learner, replayed))
    before, after = (
        cross_validate(each.fit_and_score, embeddings, examples)
        for each, embeddings in (plain, adapted)
    )
    is_worse = before is not None and after is not None and macro_f1(after) < macro_f1(before)
    return plain if is_worse else adapted


def taught_set(learner: Learner, examples: Labelled, embeddings: Rows) -> TrainingSet:
    return TrainingSet(
        np.hstack([embeddings, learner.features(examples.windows)]),
        np.eye(examples.class_count)[examples.labels],
        learner.modality.signatures(examples.windows),
        examples.labels,
    )


def _cropped_set(learner: Learner, windows: Windows, taught: TrainingSet) -> TrainingSet | None:
    """Where examples are few, the start and the end of each, repeated to fill a window."""
    count, length, _ = windows.shape
    if count > min(_FEW_IN_A_CLASS * taught.memberships.shape[1], _FEW_IN_ALL):
        return None
    crop_rows = round(_CROP_SHARE * length)
    start = np.arange(length) % crop_rows
    descriptions = [
        learner.describe(windows[:, rows]) for rows in (start, start + length - crop_rows)
    ]
    return TrainingSet(
        np.concatenate(descriptions),
        np.tile(taught.memberships, (2, 1)),
        taught.signatures[:0],
        taught.labels[:0],
    )


def recogniser_from(
    learner: Learner, examples: Labelled, sets: Sequence[TrainingSet], log_priors: Rows
) -> Recogniser:
    heads = learner.fit(
        np.concatenate([each.descriptions for each in sets]),
        np.concatenate([each.memberships for each in sets]),
    )
    signatures = np.concatenate([each.signatures for each in sets])
    labels = np.concatenate([each.labels for each in sets])
    order = np.argsort(labels, kind="stable")
    unknown_beyond = _unknown_beyond(learner, examples)
    return Recogniser(learner, heads, log_priors, signatures[order], labels[order], unknown_beyond)


def _unknown_beyond(learner: Learner, examples: Labelled) -> float:
    """One or two separate windows say little of how a class varies, so the limit widens."""
    places = set(zip(examples.labels, examples.starts // examples.windows.shape[1], strict=True))
    in_a_class = len(places) / examples.class_count
    return learner.modality.unknown_beyond * (2 / in_a_class**0.5 if in_a_class <= 2 else 1)


def _are_compact(taught: TrainingSet, centres: Rows) -> bool:
    """Guesses come from one centre for each class, which blurs classes that intermingle."""
    nearest = squared_distances(taught.signatures, centres).argmin(axis=1)
    score = macro_f1(confusion_counts(taught.labels, nearest, len(centres)))
    return score >= _LEAST_SCORE_OF_CENTRES


def _guessed_set(
    learner: Learner, taught: TrainingSet, unlabelled: Windows, guesses: Rows
) -> TrainingSet | None:
    """Unlabelled windows with guessed classes, unless the guesses contradict the examples."""
    signatures = learner.modality.signatures(unlabelled)
    strangeness = nearest_distances(signatures, taught.signatures) / learner.modality.unknown_beyond
    chosen = np.flatnonzero(strangeness < 1)
    chosen = chosen[:: len(chosen) // (_MOST_SELF_TAUGHT + 1) + 1]
    if not len(chosen):
        return None
    familiar = chosen[strangeness[chosen] < _FAMILIAR_SHARE]
    guessed = TrainingSet(
        learner.describe(unlabelled[chosen]),
        guesses[chosen],
        signatures[familiar],
        guesses[familiar].argmax(axis=1),
    )
    return guessed if _agrees(learner, guessed, taught) else None


def _agrees(learner: Learner, guessed: TrainingSet, taught: TrainingSet) -> bool:
    """Reverse validation: heads that learn from the guesses alone must recognise the examples."""
    present = guessed.memberships.sum(axis=0) >= 1
    if present.sum() < 2:
        return False
    asked = taught.memberships[:, present].any(axis=1)
    answers = learner.fit_and_score(
        guessed.descriptions, guessed.memberships[:, present], taught.descriptions[asked]
    ).argmax(axis=1)
    truths = taught.memberships[asked][:, present].argmax(axis=1)
    return bool(np.mean(answers == truths) >= _LEAST_AGREEMENT)
