"""The self-supervised objectives, behind the one interface that MetaSSL and ReplaySSL share."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.encoder import Shapes
from edgeadapt.activity.objectives.cpc import Cpc
from edgeadapt.activity.objectives.multitask import MultiTask
from edgeadapt.activity.objectives.simclr import SimClr
from edgeadapt.activity.settings import ActivitySettings, CpcSettings, SimClrSettings
from edgeadapt.compute.backend import Array, Arrays, Backend, Dropout, Floats


class Objective(Protocol):
    def head_shapes(self) -> Shapes:
        """The weights that it needs besides the encoder's."""

    def batch(self, windows: Floats, rng: np.random.Generator) -> dict[str, NDArray[Any]]:
        """Everything random but dropout, drawn once. `inputs` is what the encoder reads."""

    def loss(
        self, backend: Backend, weights: Arrays, batch: Arrays, dropout: Dropout | None
    ) -> Array: ...

    def head_floats(self, windows: int, frames: int) -> int:
        """Roughly how many numbers one gradient holds at once, beyond the encoder's."""


def objective_for(settings: ActivitySettings) -> Objective:
    chosen = settings.objective
    if isinstance(chosen, SimClrSettings):
        return SimClr(settings, chosen)
    if isinstance(chosen, CpcSettings):
        return Cpc(settings, chosen)
    return MultiTask(settings, chosen)
