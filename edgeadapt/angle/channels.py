"""Which of a signal's channels a calibration reads, in what units, and which way up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle import untrained
from edgeadapt.angle.method import Method, load_method
from edgeadapt.angle.movement import main_direction, position_along
from edgeadapt.angle.survey import Survey, survey
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.tracking.samples import Rows, Signal

_WRINKLE_SPANS = 0.35
"""A channel that rises on bending may first fall by this much, as the sleeve's wrinkles open."""
_START_S = 0.3
_AT_AN_END = 0.2
_STILL = 0.1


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
        return self.survey_own(rows[:, self.columns])

    def survey_own(self, readings: Rows) -> tuple[Rows, Survey]:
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


def rescaled(surveyed: Survey, factors: Rows) -> Survey:
    return replace(surveyed, readings=surveyed.readings * factors, smooth=surveyed.smooth * factors)


def rise_with(surveyed: Survey, bent: Rows) -> Rows:
    """How far each channel rises over the whole range of `bent`, which is NaN where unknown."""
    known = np.isfinite(bent)
    centred = bent[known] - bent[known].mean()
    slopes = centred @ surveyed.smooth[known] / max(centred @ centred, 1e-12)
    return slopes * np.ptp(centred) * surveyed.usable


def rise_from_start(surveyed: Survey, rate_hz: float) -> Rows | None:
    """As `rise_with`, if the rows begin at rest at one end, which is taken for the straightest."""
    smooth = surveyed.smooth * surveyed.usable
    position = position_along(smooth, main_direction(smooth[surveyed.moving]))
    start = position[: round(_START_S * rate_hz)]
    if np.ptp(start) > _STILL or _AT_AN_END < start.mean() < 1 - _AT_AN_END:
        return None
    return rise_with(surveyed, position if start.mean() < 0.5 else -position)


def flips_for(rises: Rows, typical_span: float) -> Rows:
    """-1 for each channel that falls on bending. One that moves little follows the others."""
    is_clear = np.abs(rises) > _WRINKLE_SPANS * typical_span
    if is_clear.any():
        return np.where(is_clear, np.sign(rises), -1.0 if rises[is_clear].sum() < 0 else 1.0)
    return np.full(len(rises), -1.0 if rises.max() < -rises.min() / 4 else 1.0)
