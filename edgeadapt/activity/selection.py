"""Selecting the windows that a calibration learns from, and refusing rows that give none."""

from collections.abc import Sequence

import numpy as np

from edgeadapt.activity.class_names import check_class_names, name_key
from edgeadapt.activity.units import refuse_implausible_size
from edgeadapt.activity.windowing import Labelled, Stretch, WindowCutter, Windows, spread
from edgeadapt.errors import CalibrationRefused
from edgeadapt.kinds import UNKNOWN_ACTIVITY
from edgeadapt.tracking.estimator import Example

_EXAMPLE_WINDOWS = 480
_FEWEST_IN_A_CLASS, _MOST_IN_A_CLASS = 10, 80
_FEWEST_UNLABELLED, _MOST_UNLABELLED = 10, 800
_STRETCHES_FOR_UNITS, _ROWS_FOR_UNITS = 200, 2000
_ROUNDING_SHARE = 1e-7


def labelled_windows(
    cutter: WindowCutter, examples: Sequence[Example]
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
    overlaps = 1 if cutter.settings.is_published_method else 4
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
        units = signal.units or cutter.model.header.units
        refuse_implausible_size(cutter.readings(sample, signal), cutter.settings.sensor, units)
