"""Which of a signal's channels a calibration reads, in what units, and which way up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle import untrained
from edgeadapt.angle.method import Method, load_method
from edgeadapt.angle.movement import extremes, main_direction, position_along
from edgeadapt.angle.survey import Survey, survey
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.tracking.samples import Rows, Signal

_WRINKLE_SPANS = 0.35
"""A channel that rises on bending may first fall by this much, as the sleeve's wrinkles open."""
_FAINT_SPANS = 0.03
_START_S = 0.4
_AT_AN_END = 0.35
_STILL = 0.12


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


def bending_from_start(surveyed: Survey, rate_hz: float) -> Rows | None:
    """How bent each row is, if the rows begin at rest at one end, taken to be the straightest."""
    smooth = surveyed.smooth * surveyed.usable
    position = position_along(smooth, main_direction(smooth[surveyed.moving]))
    first, then = (each.mean() for each in np.array_split(position[: round(_START_S * rate_hz)], 2))
    if abs(then - first) > _STILL or _AT_AN_END < first < 1 - _AT_AN_END:
        return None
    return position if first < 0.5 else -position


def falling(surveyed: Survey, bending: Rows, typical_span: float) -> NDArray[np.bool_]:
    """Which channels fall as `bending` rises. It is NaN where it is not known.

    A channel that moves little may only be showing wrinkles, and is taken to follow the others. If
    all move little, the more bent half of the movement decides, where wrinkles matter least.
    """
    known = np.isfinite(bending)
    readings, bending = (surveyed.smooth * surveyed.usable / typical_span)[known], bending[known]
    rises = _rises(readings, bending)
    is_clear = np.abs(rises) > _WRINKLE_SPANS
    if is_clear.any():
        return np.where(is_clear, rises, rises[is_clear].sum()) < 0
    is_bent = bending > np.mean(extremes(bending))
    return np.full(len(rises), _rises(readings[is_bent], bending[is_bent]).sum() < -_FAINT_SPANS)


def _rises(readings: Rows, bending: Rows) -> Rows:
    centred = bending - bending.mean()
    return centred @ readings * np.ptp(bending) / max(centred @ centred, 1e-12)
