"""What differs between kinds of sensor: features, and how a placement is corrected."""

from edgeadapt.activity.modalities.inertial import Inertial
from edgeadapt.activity.modalities.modality import Modality
from edgeadapt.activity.modalities.muscle import Muscle
from edgeadapt.activity.modalities.pad import Pad
from edgeadapt.activity.settings import MUSCLE_SENSORS, ActivitySettings


def modality_for(settings: ActivitySettings, rate_hz: float, ring: bool) -> Modality:
    if settings.sensor in MUSCLE_SENSORS:
        return Muscle(settings.sensor == "emg", settings.channel_count, ring)
    return Inertial(rate_hz) if settings.sensor == "imu" else Pad(rate_hz)
