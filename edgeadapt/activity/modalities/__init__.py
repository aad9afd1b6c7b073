"""All that is particular to a kind of sensor. A model's `sensor` names one, looked up once."""

from edgeadapt.activity.modalities.emg import Envelope, RawEmg
from edgeadapt.activity.modalities.inertial import Inertial
from edgeadapt.activity.modalities.modality import Modality
from edgeadapt.activity.modalities.pad import Pad
from edgeadapt.activity.settings import Sensor, read_activity_settings
from edgeadapt.formats.model_file import ModelFile

MODALITIES: dict[Sensor, type[Modality]] = {
    "imu": Inertial,
    "emg": RawEmg,
    "emg_envelope": Envelope,
    "pad": Pad,
}


def modality_for(model: ModelFile, ring: bool | None = False) -> Modality:
    settings, header = read_activity_settings(model), model.header
    return MODALITIES[settings.sensor](settings, header.rate_hz, header.units, ring)
