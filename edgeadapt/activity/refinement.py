"""The long replay, once in a wearing. It rests on one fact: an activity outlasts a window.

ReplaySSL draws the embeddings of neighbouring windows together, and the heads then learn from the
unlabelled windows as well as the examples.
"""

from dataclasses import replace

import numpy as np

from edgeadapt.activity.recogniser import Recogniser, without
from edgeadapt.activity.self_teaching import TrainingSet, self_taught
from edgeadapt.activity.windows import Windows
from edgeadapt.errors import CalibrationRefused

_FEWEST_WINDOWS = 30
_SURE = 0.8
# Of each class's clear answers.
_LEAST_KEPT_SHARE, _SPARE_WINDOWS = 0.7, 3


def refine(first: Recogniser, unlabelled: Windows, seed: int) -> tuple[Recogniser, int]:
    """Also gives how many windows it labelled. They come in order of time, at unit size."""
    if len(unlabelled) < _FEWEST_WINDOWS:
        raise CalibrationRefused("There was too little movement to replay.")
    learner, windows = first.learner.replayed(unlabelled, seed), first.windows.astype(np.float64)
    taught = TrainingSet(windows, learner.describe(windows), first.memberships)
    described = learner.describe(unlabelled)
    replayed = replace(
        first, learner=learner, heads=learner.fit(taught.described, first.memberships)
    )
    gain = learner.modality.encoder_gain(learner.size)
    embeddings = first.learner.embedder.embed(without(unlabelled, learner.dead), gain)
    before, after = (
        first.judge(replace(described, embeddings=embeddings)),
        replayed.judge(described),
    )
    # Replay moves bouts about, taught or not, so only the first calibration says what is unknown.
    known, unknown = before[:, :-1] + after[:, :-1] + 1e-9, before[:, -1:].clip(0, 1)
    guesses = np.hstack([known / known.sum(axis=1, keepdims=True) * (1 - unknown), unknown])
    learned = self_taught(replayed, taught, TrainingSet(unlabelled, described, guesses))
    if learned is None:
        raise CalibrationRefused("The replay was dropped: it did not recognise the examples.")

    is_sure, earlier = before[:, :-1].max(axis=1) > _SURE, before.argmax(axis=1)
    is_kept = learned[0].judge(described).argmax(axis=1) == earlier
    sure, kept = (np.bincount(earlier[is_sure], each[is_sure]) for each in (is_sure, is_kept))
    if (kept < _LEAST_KEPT_SHARE * sure - _SPARE_WINDOWS).any():
        raise CalibrationRefused("The replay was dropped: it changed answers that were clear.")
    return learned
