"""Selecting the windows that a calibration learns from, and refusing rows that give none."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgeadapt.activity.conditioning import condition
from edgeadapt.activity.modalities.modality import Modality
from edgeadapt.activity.prompts import name_key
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
_MOST_UNLABELLED = 800
MOST_REPLAYED = 600
_WINDOWS_IN_A_RUN = 15
_PIECES_CHECKED = 400
_FAULTY_SHARE = 0.3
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


def by_class(examples: Sequence[Example]) -> dict[str, list[Example]]:
    """In order of appearance, each under its first spelling. `unknown` is never a class."""
    groups: dict[str, list[Example]] = {}
    for example in examples:
        groups.setdefault(name_key(example.label), []).append(example)
    return {
        shown[0].label.strip(): shown
        for key, shown in groups.items()
        if key not in ("", UNKNOWN_ACTIVITY)
    }


def labelled_windows(
    cutter: WindowCutter, examples: Sequence[Example], classes: Sequence[str], overlaps: int
) -> Labelled:
    """The examples are of some of the classes."""
    groups, keys = by_class(examples), [name_key(name) for name in classes]
    limit = min(max(_EXAMPLE_WINDOWS // len(classes), _FEWEST_IN_A_CLASS), _MOST_IN_A_CLASS)
    cuts = [cutter.cut(stretches_of(shown), limit, overlaps) for shown in groups.values()]
    for name, (windows, _) in zip(groups, cuts, strict=True):
        if not len(windows):
            raise CalibrationRefused(
                f"There is no unbroken {cutter.window_s:.2g} s of {name!r}, with every "
                "channel present. Show it for longer, and check the sensor's link."
            )
    windows, starts = map(np.concatenate, zip(*cuts, strict=True))
    numbers = [keys.index(name_key(name)) for name in groups]
    return Labelled(windows, np.repeat(numbers, [len(each) for each, _ in cuts]), starts, keys)


def unlabelled_windows(cutter: WindowCutter, stretch: Stretch) -> Windows:
    windows, _ = cutter.cut([stretch], _MOST_UNLABELLED, overlaps=2)
    if not len(windows):
        raise CalibrationRefused(
            f"The readings hold no unbroken {cutter.window_s:.2g} s with every channel "
            "present. Record for longer, and check the sensor's link."
        )
    refuse_flat(windows, windows.std(axis=(0, 1)).max(), "readings")
    return windows


def windows_to_replay(cutter: WindowCutter, rows: Rows, signal: Signal) -> Windows:
    """Side by side, in order of time. From a long recording, runs that are spread over it."""
    window_rows = cutter.window_s * signal.rate_hz
    runs = [rows]
    if len(rows) > (MOST_REPLAYED + 1) * window_rows:
        length = round((_WINDOWS_IN_A_RUN + 0.5) * window_rows)
        starts = np.linspace(0, len(rows) - length, MOST_REPLAYED // _WINDOWS_IN_A_RUN).astype(int)
        runs = [rows[start : start + length] for start in starts]
    windows, _ = cutter.cut([(run, signal) for run in runs], MOST_REPLAYED, overlaps=1)
    return windows


def refuse_flat(windows: Windows, change: float, what: str) -> None:
    """Refuse if `change`, some measure of how the windows vary, is mere rounding."""
    if change <= _ROUNDING_SHARE * (max(windows.max(), -windows.min()) + 1):
        raise CalibrationRefused(
            f"The {what} never change. Check that the sensor is worn, and the channels' names."
        )


def stretches_of(examples: Sequence[Example]) -> list[Stretch]:
    return [(each.rows, each.signal) for each in examples]


def check_readings(cutter: WindowCutter, stretches: Sequence[Stretch], present: Signal) -> set[int]:
    """Refuses readings that contradict their units. Gives the channels that are often faulty."""
    modality, faulty = cutter.modality, set[int]()
    for signal in dict.fromkeys(signal for _, signal in stretches):
        length = modality.piece_rows(signal.rate_hz)
        own = spread([rows for rows, each in stretches if each == signal], _PIECES_CHECKED)
        pieces = [
            rows[start : start + length]
            for rows in own
            for start in spread(
                range(0, len(rows) - length + 1, length), _PIECES_CHECKED // len(own)
            )
        ]
        rows = cutter.readings(np.concatenate(pieces or own), signal)
        # Examples from an earlier board were accepted in the model's units, if it stated none.
        units = signal.units or (None if signal == present else modality.units)
        modality.refuse_wrong_units(rows, replace(signal, units=units))
        if len(whole := modality.pieces(rows, signal.rate_hz)):
            codes, _ = modality.inspect(whole * modality.unit_factors(signal), signal.rate_hz)
            faulty.update(np.flatnonzero((codes > 0).mean(axis=0) > _FAULTY_SHARE).tolist())
    return faulty
