"""One set of a signal's channels, with the networks that read it."""

from collections.abc import Sequence

import numpy as np

from edgeadapt.angle import quality
from edgeadapt.angle.frozen import FrozenModel
from edgeadapt.angle.quality import Survey
from edgeadapt.errors import CalibrationRefused
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.tracking.estimator import Example
from edgeadapt.tracking.samples import Rows, Signal

_LONE_SPANS = 0.6
_NO_MOVEMENT = "No movement was seen. Put the pad on, and bend and straighten the elbow."


class ChannelSet:
    def __init__(self, model: ModelFile, signal: Signal, columns: Sequence[int]) -> None:
        self.columns = list(columns)
        self.names = [signal.channels[column] for column in columns]
        self.frozen = FrozenModel(model, len(columns), signal.rate_hz)
        self.typical_span = self.frozen.settings.typical_span

    def survey(self, rows: Rows) -> Survey:
        return quality.survey(rows[:, self.columns], self.frozen.rate_hz, self.typical_span)

    def objection(self, surveyed: Survey) -> str:
        """Why these readings are of no use, however many bends they hold; empty if they are."""
        broken = surveyed.broken
        if len(broken) == len(self.columns):
            return f"No channel works ({self._named(broken)}). Check the pad's wiring and battery."
        swing = np.ptp(surveyed.smooth, axis=0).sum()
        if swing == 0:
            return "No movement was seen: the readings never change. Check the pad's wiring."
        is_noisy = surveyed.snr_db.max() < surveyed.needed_snr_db or not surveyed.usable.any()
        if is_noisy and swing > quality.NOISY_SWING_SPANS * self.typical_span:
            return (
                f"The signal is too noisy: the best channel has {surveyed.snr_db.max():.0f} dB, "
                f"and {surveyed.needed_snr_db:.0f} dB is needed. Check the pad's fit and wiring."
            )
        too_small = surveyed.span < quality.MIN_MOVEMENT_SPANS * self.typical_span
        return _NO_MOVEMENT if is_noisy or too_small else self._lone_channel_objection(surveyed)

    def _lone_channel_objection(self, surveyed: Survey) -> str:
        """A sensor away from the joint rises as much with a straight sleeve's wrinkles."""
        is_lone = bool(surveyed.faults) and surveyed.usable.sum() == 1
        if not is_lone or not surveyed.bends or surveyed.span > _LONE_SPANS * self.typical_span:
            return ""
        return (
            f"Only {self.names[surveyed.usable.argmax()]} works ({self._named(surveyed.faults)}), "
            "and it stretches too little to give an angle alone. Check the pad's wiring, or turn "
            "the pad until that sensor lies over the point of the elbow."
        )

    def _named(self, faults: dict[int, str]) -> str:
        return "; ".join(f"{self.names[each]}: {why}" for each, why in sorted(faults.items()))

    def pose(self, example: Example, surveyed: Survey) -> tuple[float, Rows]:
        rows = example.rows[:, self.columns]
        readings, faults = quality.mend(rows, self.frozen.rate_hz, self.typical_span)
        if faults.keys() - surveyed.faults.keys():
            raise CalibrationRefused(
                f"A channel failed during the pose at {example.label} degrees. Try again."
            )
        return float(example.label), readings

    def snr_db(self, surveyed: Survey) -> dict[str, float]:
        return dict(zip(self.names, np.round(surveyed.snr_db, 1).tolist(), strict=True))


def channel_sets(model: ModelFile, signal: Signal) -> list[ChannelSet]:
    """The preferred set, then any larger ones that the signal has, as spares."""
    preferred = signal.columns_for(model.name, model.header.channel_sets)
    present = {name.casefold() for name in signal.channels}
    spares = [
        signal.columns_for(model.name, [names])
        for names in model.header.channel_sets
        if len(names) > len(preferred) and present >= {name.casefold() for name in names}
    ]
    return [ChannelSet(model, signal, columns) for columns in (preferred, *spares)]
