"""The long replay, once in a wearing. It rests on one fact: an activity outlasts a window.

ReplaySSL first draws the embeddings of neighbouring windows together. The examples' labels then
spread to the unlabelled windows, between those that are alike or adjacent in time, and the heads
learn from both.
"""

from dataclasses import replace

import numpy as np

from edgeadapt.activity.adaptation import TrainingSet, agrees, fit_recogniser
from edgeadapt.activity.recogniser import Described, Heads, Recogniser, without
from edgeadapt.activity.windows import Windows, quantile, squared_distances
from edgeadapt.errors import CalibrationRefused
from edgeadapt.tracking.samples import Rows

_FEWEST_WINDOWS = 30
_NEAREST = 7
# The pull on a window's label, where each alike window pulls by about 1.
_PULL_OF_TIME, _PULL_OF_FIRST_GUESS = 3.0, 0.3
# Adjacent windows this many times further apart than usual are probably of two activities.
_CHANGE_BEYOND = 3.0
_SHARPENING = 4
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
    # Replay also parts two bouts of one activity, so a window is unknown only if both say so.
    guesses = before + after
    guesses[:, -1] = 2 * np.minimum(before[:, -1], after[:, -1])
    guesses /= guesses.sum(axis=1, keepdims=True)
    chances = _spread_labels(replayed.heads, taught, described, guesses)

    is_known = chances[:, -1] < 0.5
    memberships = chances[is_known, :-1] / chances[is_known, :-1].sum(axis=1, keepdims=True)
    guessed = TrainingSet(unlabelled[is_known], described[is_known], memberships)
    if not agrees(learner, guessed, taught):
        raise CalibrationRefused("The replay was dropped: it did not recognise the examples.")
    refined = fit_recogniser(learner, taught, guessed, first.known, first.log_priors)

    is_sure, earlier = before[:, :-1].max(axis=1) > _SURE, before.argmax(axis=1)
    is_kept = refined.judge(described).argmax(axis=1) == earlier
    sure, kept = (np.bincount(earlier[is_sure], each[is_sure]) for each in (is_sure, is_kept))
    if (kept < _LEAST_KEPT_SHARE * sure - _SPARE_WINDOWS).any():
        raise CalibrationRefused("The replay was dropped: it changed answers that were clear.")
    return refined, int(is_known.sum())


def _spread_labels(heads: Heads, taught: TrainingSet, described: Described, guesses: Rows) -> Rows:
    """Label propagation (Zhu, Ghahramani and Lafferty, 2003), with `unknown` as one more class."""
    count = len(described.signatures)
    points = heads.coordinates(Described.joined([described, taught.described]))
    squares = squared_distances(points, points)
    np.fill_diagonal(squares, np.inf)
    pulls = np.zeros_like(squares)
    np.put_along_axis(pulls, np.argpartition(squares, _NEAREST)[:, :_NEAREST], 0.5, axis=1)
    earlier = np.arange(count - 1)
    steps = squares[earlier, earlier + 1]
    usual_step = quantile(steps, 0.5) + 1e-12
    pulls[earlier, earlier + 1] += _PULL_OF_TIME * np.exp(-steps / (_CHANGE_BEYOND * usual_step))
    pulls = pulls[:count] + pulls.T[:count]

    balance = np.diag(pulls.sum(axis=1) + _PULL_OF_FIRST_GUESS) - pulls[:, :count]
    evidence = _PULL_OF_FIRST_GUESS * guesses
    evidence[:, :-1] += pulls[:, count:] @ taught.memberships
    chances = np.linalg.solve(balance, evidence) ** _SHARPENING
    return chances / chances.sum(axis=1, keepdims=True)
