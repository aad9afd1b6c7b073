"""Fitting a recogniser to a wearing, from examples and, at a later wearing, unlabelled windows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edgeadapt.activity.learner import Learner
from edgeadapt.activity.modalities.modality import Placement
from edgeadapt.activity.recogniser import Recogniser
from edgeadapt.activity.scoring import Confusion, cross_validate, macro_f1
from edgeadapt.activity.self_teaching import Lesson, are_compact, guessed_lesson
from edgeadapt.activity.windowing import Labelled, Windows
from edgeadapt.tracking.samples import Rows

_FEW_IN_A_CLASS, _FEW_IN_ALL = 20, 200
_CROP_SHARE = 0.625


@dataclass(frozen=True, slots=True)
class Fit:
    recogniser: Recogniser
    confusion: Confusion | None
    """Cross-validated, on the examples."""
    placement: Placement | None = None
    self_taught_windows: int = 0


def fit_wearing(learner: Learner, examples: Labelled, unlabelled: Windows | None, seed: int) -> Fit:
    """Both sets of windows are divided by `learner.size`, which is that of the examples."""
    if learner.settings.is_published_method:
        return _fit_as_published(learner, examples, unlabelled, seed)
    log_priors, placement, guessed = learner.modality.log_priors(examples), None, None
    if unlabelled is not None and (placement := learner.modality.place(examples, unlabelled)):
        learner = replace(learner, size=learner.size * placement.gain)
        examples = replace(examples, windows=placement.examples)
        unlabelled = unlabelled / placement.gain
    learner, embeddings = _replay_unless_worse(learner, examples, unlabelled, seed)
    taught = _taught_lesson(learner, examples, embeddings)

    centres = examples.class_means(taught.outlines)
    if unlabelled is not None and placement and placement.clusters and are_compact(taught, centres):
        shifts = placement.clusters.centres - centres
        taught = replace(taught, outlines=taught.outlines + shifts[examples.labels])
        guessed = guessed_lesson(learner, taught, unlabelled, placement.clusters.memberships)
    if guessed:
        log_priors = np.zeros_like(log_priors)  # The tour shows how common each class really is.
    lessons = [taught, *filter(None, [guessed, _cropped_lesson(learner, examples.windows, taught)])]
    return Fit(
        _recogniser(learner, examples, lessons, log_priors),
        cross_validate(learner.fit_and_score, taught.descriptions, examples),
        placement,
        len(guessed.descriptions) if guessed else 0,
    )


def _fit_as_published(
    learner: Learner, examples: Labelled, unlabelled: Windows | None, seed: int
) -> Fit:
    """ReplaySSL, then the linear head, with nothing corrected and nothing checked."""
    learner = learner.replayed(examples.windows if unlabelled is None else unlabelled, seed)
    taught = _taught_lesson(learner, examples, learner.embed(examples.windows))
    return Fit(
        _recogniser(learner, examples, [taught], np.zeros(examples.class_count)),
        cross_validate(learner.fit_and_score, taught.descriptions, examples),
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


def _taught_lesson(learner: Learner, examples: Labelled, embeddings: Rows) -> Lesson:
    return Lesson(
        np.hstack([embeddings, learner.features(examples.windows)]),
        np.eye(examples.class_count)[examples.labels],
        learner.modality.outlines(examples.windows),
        examples.labels,
    )


def _cropped_lesson(learner: Learner, windows: Windows, taught: Lesson) -> Lesson | None:
    """Where examples are few, the start and the end of each, repeated to fill a window."""
    count, length, _ = windows.shape
    if count > min(_FEW_IN_A_CLASS * taught.memberships.shape[1], _FEW_IN_ALL):
        return None
    crop_rows = round(_CROP_SHARE * length)
    start = np.arange(length) % crop_rows
    descriptions = [
        learner.describe(windows[:, rows]) for rows in (start, start + length - crop_rows)
    ]
    return Lesson(
        np.concatenate(descriptions),
        np.tile(taught.memberships, (2, 1)),
        taught.outlines[:0],
        taught.labels[:0],
    )


def _recogniser(
    learner: Learner, examples: Labelled, lessons: Sequence[Lesson], log_priors: Rows
) -> Recogniser:
    heads = learner.fit(
        np.concatenate([each.descriptions for each in lessons]),
        np.concatenate([each.memberships for each in lessons]),
    )
    outlines = np.concatenate([each.outlines for each in lessons])
    labels = np.concatenate([each.labels for each in lessons])
    order = np.argsort(labels, kind="stable")
    unknown_beyond = _unknown_beyond(learner, examples)
    return Recogniser(learner, heads, log_priors, outlines[order], labels[order], unknown_beyond)


def _unknown_beyond(learner: Learner, examples: Labelled) -> float:
    """One or two separate windows say little of how a class varies, so the limit widens."""
    places = set(zip(examples.labels, examples.starts // examples.windows.shape[1], strict=True))
    in_a_class = len(places) / examples.class_count
    return learner.modality.unknown_beyond * (2 / in_a_class**0.5 if in_a_class <= 2 else 1)
