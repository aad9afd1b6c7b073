"""Learning from a tour's unlabelled windows, with the classes that clustering guessed for them."""

from dataclasses import dataclass

import numpy as np

from edgeadapt.activity.distances import nearest_distances, squared_distances
from edgeadapt.activity.learner import Learner
from edgeadapt.activity.scoring import confusion_counts, macro_f1
from edgeadapt.activity.windowing import Indices, Windows
from edgeadapt.tracking.samples import Rows

_MOST_SELF_TAUGHT = 400
_LEAST_AGREEMENT = 0.5
_LEAST_SCORE_OF_CENTRES = 0.85
_FAMILIAR_SHARE = 0.75


@dataclass(frozen=True, slots=True)
class Lesson:
    """Windows, as a recogniser learns from them."""

    descriptions: Rows
    memberships: Rows
    outlines: Rows
    """Of those windows that show what counts as a known activity."""
    labels: Indices
    """One for each outline."""


def are_compact(taught: Lesson, centres: Rows) -> bool:
    """Guesses come from one centre for each class, which blurs classes that intermingle."""
    nearest = squared_distances(taught.outlines, centres).argmin(axis=1)
    score = macro_f1(confusion_counts(taught.labels, nearest, len(centres)))
    return score >= _LEAST_SCORE_OF_CENTRES


def guessed_lesson(
    learner: Learner, taught: Lesson, unlabelled: Windows, guesses: Rows
) -> Lesson | None:
    """Unlabelled windows with guessed classes, unless the guesses contradict the examples."""
    outlines = learner.modality.outlines(unlabelled)
    strangeness = nearest_distances(outlines, taught.outlines) / learner.modality.unknown_beyond
    chosen = np.flatnonzero(strangeness < 1)
    chosen = chosen[:: len(chosen) // (_MOST_SELF_TAUGHT + 1) + 1]
    if not len(chosen):
        return None
    familiar = chosen[strangeness[chosen] < _FAMILIAR_SHARE]
    guessed = Lesson(
        learner.describe(unlabelled[chosen]),
        guesses[chosen],
        outlines[familiar],
        guesses[familiar].argmax(axis=1),
    )
    return guessed if _agrees(learner, guessed, taught) else None


def _agrees(learner: Learner, guessed: Lesson, taught: Lesson) -> bool:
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
