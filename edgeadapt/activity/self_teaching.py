"""Learning from unlabelled windows, and fitting a recogniser to them and the examples.

Labels spread to the unlabelled windows, between those that are alike or adjacent in time. Bouts
that are unlike every example become a class of their own, which answers `unknown`.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edgeadapt.activity.recogniser import Described, Heads, Known, Learner, Recogniser
from edgeadapt.activity.windows import Windows, quantile, spread, squared_distances
from edgeadapt.tracking.samples import Rows

_NEAREST = 7
# The pull on a window's label, where each alike window pulls by about 1.
_PULL_OF_TIME, _PULL_OF_FIRST_GUESS = 3.0, 0.3
# Adjacent windows this many times further apart than usual are probably of two activities.
_CHANGE_BEYOND = 3.0
_SHARPENING = 4
# A window is known below the first chance of being untaught, and untaught above the second.
_OPEN_LIMITS, _PROMPTED_LIMITS = (0.15, 0.35), (0.95, 0.95)
_FEW_IN_A_CLASS, _FEW_IN_ALL = 20, 200
_CROP_SHARE = 0.625
_MOST_SELF_TAUGHT, _MOST_UNTAUGHT = 400, 150
_MOST_STORED = 500
_LEAST_AGREEMENT = 0.5
_FAMILIAR_SHARE = 0.75


@dataclass(frozen=True, slots=True)
class TrainingSet:
    windows: Windows
    described: Described
    memberships: Rows

    def __getitem__(self, rows: Any) -> "TrainingSet":
        return TrainingSet(self.windows[rows], self.described[rows], self.memberships[rows])


def self_taught(
    first: Recogniser,
    taught: TrainingSet,
    guessed: TrainingSet,
    settled: Rows | None = None,
    prompted: bool = False,
) -> tuple[Recogniser, int] | None:
    """The recogniser that also learned from the guesses, and from how many. None if they fail
    their check. They come in order of time, and their last membership is of `unknown`.

    `settled` memberships, from sharing the windows out, stand in place of spread ones. If
    `prompted`, only taught activities were asked for, so a window must be plainly untaught.
    """
    chances = _spread_labels(first.heads, taught, guessed.described, guessed.memberships)
    known_below, untaught_above = _PROMPTED_LIMITS if prompted else _OPEN_LIMITS
    is_known, untaught = (
        chances[:, -1] < known_below,
        guessed.described[chances[:, -1] > untaught_above],
    )
    memberships = (chances[:, :-1] ** _SHARPENING if settled is None else settled)[is_known]
    guessed = replace(
        guessed[is_known], memberships=memberships / memberships.sum(1, keepdims=True)
    )
    if not _agrees(first.learner, guessed, taught):
        return None
    recogniser = fit_recogniser(
        first.learner, taught, guessed, first.known, first.log_priors, untaught
    )
    return recogniser, len(memberships)


def fit_recogniser(
    learner: Learner,
    taught: TrainingSet,
    guessed: TrainingSet,
    known: Known,
    log_priors: Rows,
    untaught: Described | None = None,
) -> Recogniser:
    """Guessed windows that lie well within what is known also extend it."""
    guessed = guessed[spread(range(len(guessed.windows)), _MOST_SELF_TAUGHT)]
    sets = [taught, guessed, *_cropped(learner, taught)]
    described = Described.joined([each.described for each in sets])
    targets = np.concatenate([each.memberships for each in sets])
    del sets
    if untaught and (count := min(len(untaught.signatures), _MOST_UNTAUGHT)):
        untaught = untaught[spread(range(len(untaught.signatures)), count)]
        described, targets = (
            Described.joined([described, untaught]),
            np.pad(targets, ((0, count), (0, 1))),
        )
        targets[-count:, -1] = 1
    heads = learner.fit(described, targets)
    signatures = guessed.described.signatures
    familiar = known.distances(signatures).min(axis=1) < _FAMILIAR_SHARE * known.unknown_beyond
    known = Known.of(
        np.concatenate([known.signatures, signatures[familiar]]),
        np.concatenate([known.labels, guessed.memberships[familiar].argmax(axis=1)]),
        known.unknown_beyond,
        known.strange_beyond,
    )
    stored = guessed[spread(range(len(signatures)), _MOST_STORED - len(taught.windows))]
    windows = np.concatenate([taught.windows, stored.windows]).astype(np.float32)
    memberships = np.concatenate([taught.memberships, stored.memberships])
    return Recogniser(learner, heads, log_priors, known, windows, memberships)


def _agrees(learner: Learner, guessed: TrainingSet, taught: TrainingSet) -> bool:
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
    return np.linalg.solve(balance, evidence)


def _cropped(learner: Learner, taught: TrainingSet) -> list[TrainingSet]:
    """Where examples are few, the start and the end of each, repeated to fill a window."""
    count, length, _ = taught.windows.shape
    if count > min(_FEW_IN_A_CLASS * taught.memberships.shape[1], _FEW_IN_ALL):
        return []
    crop_rows = round(_CROP_SHARE * length)
    start = np.arange(length) % crop_rows
    crops = (taught.windows[:, rows] for rows in (start, start + length - crop_rows))
    return [TrainingSet(each, learner.describe(each), taught.memberships) for each in crops]
