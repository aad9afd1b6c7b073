"""Dividing labelled recordings into the examples that are shown and the rows that are scored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from edgeadapt.activity.prompts import name_key
from edgeadapt.activity.windows import Mask
from edgeadapt.kinds import UNKNOWN_ACTIVITY
from edgeadapt.tracking.estimator import Example
from edgeadapt.tracking.samples import Rows, Signal
from edgeadapt.training.activity.recordings import Recording


@dataclass(frozen=True, slots=True)
class Trial:
    """One calibration, and what it is scored on. Labels in `scored` never reach it."""

    name: str
    shown: Sequence[Example]
    scored: Sequence[Example]
    unlabelled: Rows | None = None
    """Of the scored wearing, if the examples are from another."""
    gathered: Rows | None = None
    """Unlabelled, for the replay. By default it gets the scored rows, as it would live."""
    prompted: bool = False
    """The unlabelled rows stand for `calibrate`'s prompt: every class, and nothing else."""
    apart: bool = False
    """Each scored stretch is streamed after a pause, and scored once its first window is in."""

    @property
    def signal(self) -> Signal:
        return self.scored[0].signal

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(example.label for example in self.shown))


@dataclass(frozen=True, slots=True)
class Cutting:
    window_s: float
    settle_s: float = 0.0
    """Left out after each change of label, where prompts lead the movement."""

    def window_rows(self, signal: Signal) -> int:
        return max(1, round(self.window_s * signal.rate_hz))

    def stretches(self, recording: Recording, wanted: Mask | None = None) -> list[Example]:
        """Each labelled run that holds a window; with a mask, only its `wanted` rows.

        Names are read as a calibration reads them, so `unknown` is no label.
        """
        signal, stretches = recording.signal, []
        for label, span in recording.stretches():
            settled = slice(span.start + round(self.settle_s * signal.rate_hz), span.stop)
            rows = recording.rows[settled][slice(None) if wanted is None else wanted[settled]]
            name = name_key(label or "")
            if name not in ("", UNKNOWN_ACTIVITY) and len(rows) >= self.window_rows(signal):
                stretches.append(Example(name, rows.astype(np.float64), signal))
        return stretches

    def split(
        self, stretches: Sequence[Example], shots: int, rng: np.random.Generator | None = None
    ) -> tuple[list[Example], list[Example]]:
        """`shots` windows of each class, the first or else at random, and all the other windows."""
        counts = [len(each.rows) // self.window_rows(each.signal) for each in stretches]
        labels = np.repeat([each.label for each in stretches], counts)
        is_shown = np.zeros(len(labels), bool)
        for label in dict.fromkeys(labels):
            windows = np.flatnonzero(labels == label)
            is_shown[(rng.permutation(windows) if rng else windows)[:shots]] = True
        parts: dict[bool, list[Example]] = {True: [], False: []}
        for stretch, flags in zip(stretches, np.split(is_shown, np.cumsum(counts)), strict=False):
            start = 0
            for shown, run in groupby(flags.tolist()):
                stop = start + len(list(run)) * self.window_rows(stretch.signal)
                parts[shown].append(replace(stretch, rows=stretch.rows[start:stop]))
                start = stop
        return parts[True], parts[False]

    def across_wearings(
        self, taught: Recording, later: Recording, shots: int, scored_rows: Mask | None = None
    ) -> Trial:
        """Examples from one wearing. The other gives unlabelled rows: all, or those not scored."""
        shown, _ = self.split(self.stretches(taught), shots)
        classes = {example.label for example in shown}
        scored = [each for each in self.stretches(later, scored_rows) if each.label in classes]
        rows = (later.rows if scored_rows is None else later.rows[~scored_rows]).astype(np.float64)
        return Trial(f"{taught.name} to {later.name}", shown, scored, rows, rows)
