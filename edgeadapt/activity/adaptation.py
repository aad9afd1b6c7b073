"""Fitting a recogniser to a wearing, from examples and, at a later wearing, unlabelled windows."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from edgeadapt.activity import heads
from edgeadapt.activity.matching import smoothed, squared_distances
from edgeadapt.activity.modalities.modality import Placement
from edgeadapt.activity.recogniser import Describer, Recogniser
from edgeadapt.activity.scoring import Confusion, cross_validate, macro_f1
from edgeadapt.activity.windowing import Labelled, Windows
from edgeadapt.tracking.samples import Rows

_MAX_SELF_TAUGHT = 400
_SURE = 0.7
_LEAST_AGREEMENT = 0.5


@dataclass(frozen=True, slots=True)
class Fit:
    recogniser: Recogniser
    confusion: Confusion | None
    """Cross-validated, on the examples."""
    replay_kept: bool
    placement: Placement | None = None
    self_taught: int = 0
    """How many unlabelled windows the head learned from."""


def fit_wearing(
    describer: Describer, examples: Labelled, unlabelled: Windows | None, seed: int
) -> Fit:
    """Both sets of windows are divided by `describer.size`, which is that of the examples."""
    placement = None
    if unlabelled is not None and describer.settings.head != "linear":
        placement = describer.modality.place(examples, unlabelled)
    if unlabelled is not None and placement:
        describer = replace(describer, size=describer.size * placement.gain)
        examples = replace(examples, windows=placement.examples)
        unlabelled = unlabelled / placement.gain
    describer, features, confusion = _replay_unless_worse(
        describer, examples, examples.windows if unlabelled is None else unlabelled, seed
    )
    fit_head = partial(describer.fit_head, channels=examples.windows.shape[2])
    one_hot = np.eye(examples.class_count)
    memberships, known = one_hot[examples.labels], describer.modality.outlines(examples.windows)
    lessons = [(features, memberships)]
    if unlabelled is not None and placement:
        outlines, described = (
            describer.modality.outlines(unlabelled),
            describer.describe(unlabelled),
        )
        guesses = placement.memberships
        if guesses is None:
            guesses = smoothed(heads.probabilities(fit_head(features, memberships), described))
            guesses = one_hot[guesses.argmax(axis=1)] * (guesses.max(axis=1) > _SURE)[:, None]
        nearest = np.sqrt(squared_distances(outlines, known).min(axis=1))
        chosen = np.flatnonzero((nearest < describer.modality.unknown_beyond) & guesses.any(axis=1))
        chosen = chosen[:: len(chosen) // (_MAX_SELF_TAUGHT + 1) + 1]
        if _agree(describer, examples, features, described[chosen], guesses[chosen]):
            lessons.append((described[chosen], guesses[chosen]))
    self_taught = sum(len(each) for each, _ in lessons[1:])
    imagined, labels = describer.modality.imagined(examples, np.random.default_rng(seed))
    if len(imagined) and describer.settings.head != "linear":
        lessons.append((describer.describe(imagined), one_hot[labels]))
    head = fit_head(*map(np.concatenate, zip(*lessons, strict=True)))
    replay_kept = bool(describer.embedder.adapted_weights())
    return Fit(Recogniser(describer, head, known), confusion, replay_kept, placement, self_taught)


def _replay_unless_worse(
    describer: Describer, examples: Labelled, windows: Windows, seed: int
) -> tuple[Describer, Rows, Confusion | None]:
    """The describer to use, its features of the examples, and how well they cross-validate."""

    def tried(candidate: Describer) -> tuple[Describer, Rows, Confusion | None]:
        features = candidate.describe(examples.windows)
        fit_head = partial(candidate.fit_head, channels=windows.shape[2])
        return candidate, features, cross_validate(fit_head, features, examples)

    replayed = tried(describer.replayed(windows, seed))
    # The published method always keeps its replay.
    if replayed[2] is None or describer.settings.head == "linear":
        return replayed
    plain = tried(describer)
    return (
        plain if plain[2] is not None and macro_f1(plain[2]) > macro_f1(replayed[2]) else replayed
    )


def _agree(
    describer: Describer, examples: Labelled, features: Rows, described: Rows, guesses: Rows
) -> bool:
    """Reverse validation: a head taught by the guesses alone must recognise the examples."""
    present = np.flatnonzero(guesses.sum(axis=0) >= 1)
    if len(present) < 2:
        return False
    head = describer.fit_head(described, guesses[:, present], examples.windows.shape[2])
    asked = np.isin(examples.labels, present)
    answers = present[heads.probabilities(head, features[asked]).argmax(axis=1)]
    return bool(np.mean(answers == examples.labels[asked]) >= _LEAST_AGREEMENT)
