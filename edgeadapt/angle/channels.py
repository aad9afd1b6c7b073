"""Which of a signal's channels a calibration reads, and in what units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle import untrained
from edgeadapt.angle.method import Method, load_method
from edgeadapt.angle.survey import Survey, survey
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.tracking.samples import Rows, Signal


@dataclass(frozen=True, slots=True)
class Channels:
    """What a tracker reads."""

    columns: NDArray[np.intp]
    names: Sequence[str]
    scale: Rows
    """Multiplies the readings, so that they rise on bending, by about `typical_span` at most."""
    typical_span: float
    left_out: Mapping[str, str]


class ChannelSet:
    """Some of a signal's channels, with the method that reads them."""

    def __init__(self, method: Method, signal: Signal, columns: Sequence[int]) -> None:
        self.method, self.columns = method, np.array(columns)
        self.names = [signal.channels[column] for column in columns]

    def survey(self, rows: Rows) -> tuple[Rows, Survey]:
        """Each channel's scale, and the survey of the rows at that scale."""
        readings = rows[:, self.columns]
        scale = self.method.signs * self._units(readings)
        return scale, survey(readings * scale, self.method.rate_hz, self.method.typical_span)

    def _units(self, readings: Rows) -> Rows | float:
        return 1.0


class AnyChannels(ChannelSet):
    """All of a signal's channels, whatever their units."""

    def _units(self, readings: Rows) -> Rows:
        return untrained.unit_scale(readings)


def channel_sets(model: ModelFile, signal: Signal) -> list[ChannelSet]:
    """The preferred set, then any larger ones that the signal has, as spares."""
    if untrained.is_untrained(model):
        count = len(signal.channels)
        return [AnyChannels(untrained.Untrained(count, signal.rate_hz), signal, range(count))]
    preferred = signal.columns_for(model.name, model.header.channel_sets)
    present = {name.casefold() for name in signal.channels}
    spares = [
        signal.columns_for(model.name, [names])
        for names in model.header.channel_sets
        if len(names) > len(preferred) and present >= {name.casefold() for name in names}
    ]
    return [
        ChannelSet(load_method(model, len(columns), signal.rate_hz), signal, columns)
        for columns in (preferred, *spares)
    ]
