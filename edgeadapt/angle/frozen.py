"""The names by which the estimator and the tracker still know `method.py`."""

import numpy as np

from edgeadapt.angle.method import Fit, network_for
from edgeadapt.angle.network import Pretrained
from edgeadapt.angle.settings import read_angle_settings
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.tracking.samples import Rows

__all__ = ["Fit", "FrozenModel"]


class FrozenModel(Pretrained):
    def __init__(self, model: ModelFile, channels: int, rate_hz: float) -> None:
        settings = read_angle_settings(model)
        super().__init__(model, settings, network_for(settings), channels, rate_hz)

    def positions(self, fit: Fit, windows: Rows) -> Rows:
        """The main regressor's output for windows of readings."""
        return self.regress(fit, *fit.scale(windows))[-2].astype(np.float64)
