"""What differs between kinds of sensor: features, and how a placement is corrected."""

from edgeadapt.activity.modalities.inertial import Inertial
from edgeadapt.activity.modalities.modality import Modality
from edgeadapt.activity.modalities.muscle import Muscle
from edgeadapt.activity.modalities.pad import Pad
from edgeadapt.activity.settings import ActivitySettings


def modality_for(settings: ActivitySettings, rate_hz: float, channels: int, ring: bool) -> Modality:
    if settings.sensor in ("emg", "emg_envelope"):
        return Muscle(settings.sensor == "emg", channels, ring)
    if settings.sensor == "imu" and channels >= 3:
        return Inertial(rate_hz)
    return Pad(rate_hz)
