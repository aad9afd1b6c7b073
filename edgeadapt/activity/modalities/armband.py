"""The ways that a ring of electrodes can sit on a limb, and what each does to the readings."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from edgeadapt.activity.windows import Indices, Windows
from edgeadapt.compute.backend import Floats
from edgeadapt.tracking.samples import Rows

_BLENDS = (0.25, 0.5, 0.75)


@dataclass(frozen=True, slots=True)
class Pose:
    """An electrode that lands between two old places either reads a level between theirs, from
    fibres of its own (a `shift` of half an electrode), or a `blend` of their waveforms."""

    shift: float = 0.0
    mirrored: bool = False
    """An armband put on from its other end has its electrodes in the opposite order."""
    blend: float = 0.0

    @property
    def turn(self) -> float:
        """In electrodes."""
        return self.shift + (-self.blend if self.mirrored else self.blend)

    @property
    def in_words(self) -> str:
        if self.mirrored:
            return "an armband worn the other way up"
        return f"a turn of {abs(self.turn):g} electrodes" if self.turn else ""

    def matrix(self, channels: int) -> Rows:
        return sum(
            (
                share * np.eye(channels)[order]
                for share, order in self._sources(channels, self.turn)
            ),
            np.zeros((channels, channels)),
        )

    def of_profiles(self, blended_profiles: Rows, channels: int) -> Rows:
        """A profile is a level for each electrode, then any pitches and pairs' correlations."""
        first, second = np.triu_indices(channels, 1)
        pairs = np.zeros((channels, channels), np.intp)
        pairs[first, second] = pairs[second, first] = 2 * channels + np.arange(len(first))
        turned = np.zeros_like(blended_profiles)
        for share, order in self._sources(channels, self.shift):
            columns = np.concatenate([order, channels + order, pairs[order[first], order[second]]])
            turned += share * blended_profiles[:, columns[: turned.shape[1]]]
        return turned

    def of_windows(self, windows: Windows, floor: float) -> Windows:
        windows = blended(windows, self.blend)
        (_, order), (share, next_order) = self._sources(windows.shape[2], self.shift)
        levels = np.abs(windows).mean(axis=1, keepdims=True) + floor
        return windows[..., order] * (levels[..., next_order] / levels[..., order]) ** share

    def _sources(self, channels: int, electrodes: float) -> list[tuple[float, Indices]]:
        """The two old places that each electrode lies between, and its nearness to each."""
        order = np.arange(channels)[::-1] if self.mirrored else np.arange(channels)
        whole, part = divmod(electrodes, 1)
        return [(1 - part, np.roll(order, int(whole))), (part, np.roll(order, int(whole) + 1))]


def poses_round_a_limb(channels: int) -> list[Pose]:
    wholes = range(-(channels // 2), channels - channels // 2)
    between = [(0.0, 0.0), (0.5, 0.0), *((0.0, blend) for blend in _BLENDS)]
    return [
        Pose(whole + part, mirrored, blend)
        for whole, mirrored, (part, blend) in product(wholes, (False, True), between)
    ]


@cache
def whole_turns(channels: int, width: int) -> Indices:
    """For each turn by whole electrodes, the order of a profile's columns. The first is no turn."""
    poses = [Pose(whole, mirrored) for mirrored in (False, True) for whole in range(channels)]
    columns = np.arange(width, dtype=float)[None]
    return np.vstack([pose.of_profiles(columns, channels) for pose in poses]).astype(np.intp)


def blended(windows: Windows, blend: float) -> Windows:
    return (1 - blend) * windows + blend * np.roll(windows, 1, axis=2)


def turned(windows: Floats, electrodes: Rows) -> Floats:
    """Each window with its ring turned. The weights keep the power of unrelated channels."""
    count = windows.shape[2]
    offsets = np.arange(count) - np.arange(count)[:, None] - electrodes[:, None, None]
    distances = np.abs((offsets + count / 2) % count - count / 2)
    return windows @ np.sqrt(np.maximum(1 - distances, 0)).astype(np.float32)
