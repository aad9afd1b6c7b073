"""The two ways to adapt to a wearing. A model's `head` names one, and it is looked up once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edgeadapt.activity.adaptation import adapt, recogniser_from, taught_set
from edgeadapt.activity.heads import Head, cross_validate, fit_discriminant, fit_linear
from edgeadapt.activity.recogniser import Adapted, Learner
from edgeadapt.activity.windows import Labelled, Windows
from edgeadapt.tracking.samples import Rows


@dataclass(frozen=True, slots=True)
class Method:
    adapt: Callable[[Learner, Labelled, Windows | None, int], Adapted]
    fit_embedding: Callable[[Rows, Rows], Head]
    takes_features: bool
    overlaps: int
    """How many example windows may start within the length of one."""
    least_above_chance: float
    """Teaching is refused if its cross-validated score is not this far above guessing."""


def _adapt_as_published(
    learner: Learner, examples: Labelled, unlabelled: Windows | None, seed: int
) -> Adapted:
    """ReplaySSL, then the linear head, with nothing corrected and nothing checked."""
    learner = learner.replayed(examples.windows if unlabelled is None else unlabelled, seed)
    taught = taught_set(learner, examples, learner.embed(examples.windows))
    return Adapted(
        recogniser_from(learner, examples, [taught], np.zeros(examples.class_count)),
        cross_validate(learner.fit_and_score, taught.descriptions, examples),
    )


METHODS = {
    "discriminant": Method(adapt, fit_discriminant, True, overlaps=4, least_above_chance=0.1),
    "linear": Method(_adapt_as_published, fit_linear, False, overlaps=1, least_above_chance=-1),
}
