"""Selecting the windows that a calibration learns from, and refusing rows that give none."""

from collections.abc import Sequence

import numpy as np

from edgeadapt.activity.conditioning import condition
from edgeadapt.activity.modalities.modality import Modality
from edgeadapt.activity.prompts import check_class_names, name_key
from edgeadapt.activity.windows import Indices, Labelled, Windows, spread, whole_window_starts
from edgeadapt.errors import CalibrationRefused
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.kinds import UNKNOWN_ACTIVITY
from edgeadapt.tracking.estimator import Example
from edgeadapt.tracking.samples import Rows, Signal

Stretch = tuple[Rows, Signal]
"""Raw rows with no break in time."""

_SHORTEST_SHARE = 0.6
_WINDOWS_IN_AN_EXCERPT = 6
_FEWEST_EXCERPTS = 40
_EXAMPLE_WINDOWS = 480
_FEWEST_IN_A_CLASS, _MOST_IN_A_CLASS = 10, 80
_FEWEST_UNLABELLED, _MOST_UNLABELLED = 10, 800
_STRETCHES_FOR_UNITS, _ROWS_FOR_UNITS = 200, 2000
_ROUNDING_SHARE = 1e-7


class WindowCutter:
    def __init__(self, model: ModelFile, modality: Modality) -> None:
        self.model, self.modality = model, modality
        self._length = modality.settings.window_rows
        self.window_s = self._length / modality.rate_hz

    def readings(self, rows: Rows, signal: Signal) -> Rows:
        """The columns that the model reads, still raw."""
        return rows[:, signal.columns_for(self.model.name, self.model.header.channel_sets)]

    def conditioned(self, rows: Rows, signal: Signal) -> Rows:
        """A stretch a little short of a window, as resampling may leave one, is filled out."""
        result, length = condition(self.readings(rows, signal), signal, self.modality), self._length
        if _SHORTEST_SHARE * length <= len(result) < length:
            return np.pad(result, ((0, length - len(result)), (0, 0)), "symmetric")
        return result

    def cut(
        self, stretches: Sequence[Stretch], limit: int, overlaps: int
    ) -> tuple[Windows, Indices]:
        """At most `limit` windows, spread over the stretches in order, and where each starts.

        Up to `overlaps` windows start within the length of one.
        """
        length = self._length
        windows, starts, offset = [], [], 0
        for rows, signal in self._excerpts(stretches, limit):
            conditioned = self.conditioned(rows, signal)
            for start in whole_window_starts(conditioned, length, max(1, length // overlaps)):
                windows.append(conditioned[start : start + length])
                starts.append(offset + start)
            offset += len(conditioned)
        return np.array(spread(windows, limit)), np.array(spread(starts, limit), np.intp)

    def _excerpts(self, stretches: Sequence[Stretch], limit: int) -> list[Stretch]:
        """Hours of rows cost no more than minutes, as only pieces of them are conditioned."""
        usable = [
            (rows, signal)
            for rows, signal in stretches
            if len(rows) / signal.rate_hz >= _SHORTEST_SHARE * self.window_s
        ]
        if sum(len(rows) / signal.rate_hz for rows, signal in usable) <= 4 * limit * self.window_s:
            return usable
        pieces = []
        for rows, signal in usable:
            size = round(_WINDOWS_IN_AN_EXCERPT * self.window_s * signal.rate_hz)
            starts = range(0, max(1, len(rows) - size + 1), size)
            pieces += [(rows[start : start + size], signal) for start in starts]
        present = [piece for piece in pieces if not np.isnan(piece[0]).all()]
        return spread(present, max(_FEWEST_EXCERPTS, limit // _WINDOWS_IN_AN_EXCERPT))


def labelled_windows(
    cutter: WindowCutter, examples: Sequence[Example], overlaps: int
) -> tuple[tuple[str, ...], Labelled]:
    """The classes, in order of appearance, and their windows. `unknown` is never a class."""
    by_class: dict[str, list[Example]] = {}
    for example in examples:
        by_class.setdefault(name_key(example.label), []).append(example)
    by_class.pop(UNKNOWN_ACTIVITY, None)
    classes = tuple(shown[0].label.strip() for shown in by_class.values())
    check_class_names(classes)
    _refuse_wrong_units(cutter, _stretches(examples))
    limit = min(max(_EXAMPLE_WINDOWS // len(classes), _FEWEST_IN_A_CLASS), _MOST_IN_A_CLASS)
    cuts = [cutter.cut(_stretches(shown), limit, overlaps) for shown in by_class.values()]
    for name, (windows, _) in zip(classes, cuts, strict=True):
        if not len(windows):
            raise CalibrationRefused(
                f"There is no unbroken {cutter.window_s:.2g} s of {name!r}, with every "
                "channel present. Show it for longer, and check the sensor's link."
            )
    windows, starts = map(np.concatenate, zip(*cuts, strict=True))
    refuse_flat(windows, windows.std(axis=(0, 1)).max(), "examples")
    labels = np.repeat(np.arange(len(classes)), [len(each) for each, _ in cuts])
    return classes, Labelled(windows, labels, starts)


def unlabelled_windows(cutter: WindowCutter, stretch: Stretch) -> Windows | None:
    """None if there are too few to learn anything from."""
    _refuse_wrong_units(cutter, [stretch])
    windows, _ = cutter.cut([stretch], _MOST_UNLABELLED, overlaps=2)
    if not len(windows):
        raise CalibrationRefused(
            f"The readings hold no unbroken {cutter.window_s:.2g} s with every channel "
            "present. Record for longer, and check the sensor's link."
        )
    refuse_flat(windows, windows.std(axis=(0, 1)).max(), "readings")
    return windows if len(windows) >= _FEWEST_UNLABELLED else None


def refuse_flat(windows: Windows, change: float, what: str) -> None:
    """Refuse if `change`, some measure of how the windows vary, is mere rounding."""
    if change <= _ROUNDING_SHARE * (max(windows.max(), -windows.min()) + 1):
        raise CalibrationRefused(
            f"The {what} never change. Check that the sensor is worn, and the channels' names."
        )


def _stretches(examples: Sequence[Example]) -> list[Stretch]:
    return [(each.rows, each.signal) for each in examples]


def _refuse_wrong_units(cutter: WindowCutter, stretches: Sequence[Stretch]) -> None:
    for signal in dict.fromkeys(signal for _, signal in stretches):
        parts = spread([rows for rows, each in stretches if each == signal], _STRETCHES_FOR_UNITS)
        sample = np.concatenate([rows[:: len(rows) // _ROWS_FOR_UNITS + 1] for rows in parts])
        cutter.modality.refuse_wrong_units(cutter.readings(sample, signal), signal)
