"""Fitting a recogniser to a wearing, from examples and, at a later wearing, unlabelled windows."""

from dataclasses import dataclass, replace

import numpy as np

from edgeadapt.activity.matching import nearest_distances, squared_distances
from edgeadapt.activity.modalities.modality import Placement
from edgeadapt.activity.recogniser import Learner, Recogniser
from edgeadapt.activity.scoring import Confusion, confusion_counts, cross_validate, macro_f1
from edgeadapt.activity.windowing import Indices, Labelled, Windows
from edgeadapt.tracking.samples import Rows

_MAX_SELF_TAUGHT = 400
_LEAST_AGREEMENT = 0.5
_LEAST_SCORE_OF_CENTRES = 0.85
_FAMILIAR_SHARE = 0.75
_FEW_IN_A_CLASS, _FEW_IN_ALL = 20, 200
_CROP_SHARE = 0.625


@dataclass(frozen=True, slots=True)
class Fit:
    recogniser: Recogniser
    confusion: Confusion | None
    """Cross-validated, on the examples."""
    placement: Placement | None
    self_taught: int
    """How many unlabelled windows the heads learned from."""


@dataclass(frozen=True, slots=True)
class _Lesson:
    descriptions: Rows
    memberships: Rows
    outlines: Rows
    """Of those windows that show what counts as a known activity."""
    labels: Indices
    """One for each outline."""


def fit_wearing(learner: Learner, examples: Labelled, unlabelled: Windows | None, seed: int) -> Fit:
    """Both sets of windows are divided by `learner.size`, which is that of the examples."""
    placement, log_priors = None, np.zeros(examples.class_count)
    if not learner.is_published_method:
        log_priors += learner.modality.log_priors(examples)
        placement = None if unlabelled is None else learner.modality.place(examples, unlabelled)
    if unlabelled is not None and placement:
        learner = replace(learner, size=learner.size * placement.gain)
        examples = replace(examples, windows=placement.examples)
        unlabelled = unlabelled / placement.gain
    learner = _replay_unless_worse(learner, examples, unlabelled, seed)

    taught = _Lesson(
        learner.describe(examples.windows),
        np.eye(examples.class_count)[examples.labels],
        learner.modality.outlines(examples.windows),
        examples.labels,
    )
    guessed, clusters = None, placement.clusters if placement else None
    if unlabelled is not None and clusters and _are_compact(examples, taught):
        shifts = clusters.centres - examples.class_means(taught.outlines)
        taught = replace(taught, outlines=taught.outlines + shifts[examples.labels])
        guessed = _self_taught(learner, taught, unlabelled, clusters.memberships)
    if guessed:
        log_priors[:] = 0  # The unlabelled windows show how common each class really is.
    lessons = [taught, *filter(None, [guessed, _cropped(learner, examples.windows, taught)])]
    heads = learner.fit(
        np.concatenate([each.descriptions for each in lessons]),
        np.concatenate([each.memberships for each in lessons]),
    )
    outlines = np.concatenate([each.outlines for each in lessons])
    labels = np.concatenate([each.labels for each in lessons])
    order = np.argsort(labels, kind="stable")
    return Fit(
        Recogniser(
            learner,
            heads,
            log_priors,
            outlines[order],
            labels[order],
            _unknown_beyond(learner, examples),
        ),
        cross_validate(learner.predict, taught.descriptions, examples),
        placement,
        len(guessed.descriptions) if guessed else 0,
    )


def _unknown_beyond(learner: Learner, examples: Labelled) -> float:
    """One or two separate windows say little of how a class varies, so the limit widens."""
    places = set(zip(examples.labels, examples.starts // examples.windows.shape[1], strict=True))
    in_a_class = len(places) / examples.class_count
    return learner.modality.unknown_beyond * (2 / in_a_class**0.5 if in_a_class <= 2 else 1)


def _replay_unless_worse(
    learner: Learner, examples: Labelled, unlabelled: Windows | None, seed: int
) -> Learner:
    replayed = learner.replayed(examples.windows if unlabelled is None else unlabelled, seed)
    if learner.is_published_method:
        return replayed
    before, after = (
        cross_validate(each.predict, each.embed(examples.windows), examples)
        for each in (learner, replayed)
    )
    is_worse = before is not None and after is not None and macro_f1(after) < macro_f1(before)
    return learner if is_worse else replayed


def _cropped(learner: Learner, windows: Windows, taught: _Lesson) -> _Lesson | None:
    """Where examples are few, the start and the end of each, repeated to fill a window."""
    few = min(_FEW_IN_A_CLASS * taught.memberships.shape[1], _FEW_IN_ALL)
    if len(windows) > few or learner.is_published_method:
        return None
    rows = np.arange(windows.shape[1]) % round(_CROP_SHARE * windows.shape[1])
    crops = np.concatenate([windows[:, rows], windows[:, rows + len(rows) - 1 - rows.max()]])
    return _Lesson(
        learner.describe(crops),
        np.tile(taught.memberships, (2, 1)),
        taught.outlines[:0],
        taught.labels[:0],
    )


def _are_compact(examples: Labelled, taught: _Lesson) -> bool:
    """Guesses come from one centre for each class, which blurs classes that intermingle."""
    distances = squared_distances(taught.outlines, examples.class_means(taught.outlines))
    by_centres = confusion_counts(examples.labels, distances.argmin(axis=1), examples.class_count)
    return macro_f1(by_centres) >= _LEAST_SCORE_OF_CENTRES


def _self_taught(
    learner: Learner, taught: _Lesson, unlabelled: Windows, guesses: Rows
) -> _Lesson | None:
    """Unlabelled windows with guessed classes, unless the guesses contradict the examples."""
    outlines = learner.modality.outlines(unlabelled)
    strangeness = nearest_distances(outlines, taught.outlines) / learner.modality.unknown_beyond
    chosen = np.flatnonzero(strangeness < 1)
    chosen = chosen[:: len(chosen) // (_MAX_SELF_TAUGHT + 1) + 1]
    if not len(chosen):
        return None
    familiar = chosen[strangeness[chosen] < _FAMILIAR_SHARE]
    guessed = _Lesson(
        learner.describe(unlabelled[chosen]),
        guesses[chosen],
        outlines[familiar],
        guesses[familiar].argmax(axis=1),
    )
    return guessed if _agrees(learner, guessed, taught) else None


def _agrees(learner: Learner, guessed: _Lesson, taught: _Lesson) -> bool:
    """Reverse validation: heads that learn from the guesses alone must recognise the examples."""
    present = guessed.memberships.sum(axis=0) >= 1
    if present.sum() < 2:
        return False
    asked = taught.memberships[:, present].any(axis=1)
    answers = learner.predict(
        guessed.descriptions, guessed.memberships[:, present], taught.descriptions[asked]
    ).argmax(axis=1)
    truths = taught.memberships[asked][:, present].argmax(axis=1)
    return bool(np.mean(answers == truths) >= _LEAST_AGREEMENT)
