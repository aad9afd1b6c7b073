from contextlib import suppress

import numpy as np
import pytest

from edgeadapt.angle.joints import ELBOW
from edgeadapt.angle.references.prompted import measure_flexion
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.offline import align
from edgeadapt.tracking.estimator import ReferenceMotion
from edgeadapt.tracking.samples import Signal
from tests.references.motion import IMU_CHANNELS, sensed
from tests.references.test_prompted import BY_IMU, BY_PHONE, BY_TWO, shown_of
from tests.support.pad_table import bending

ROWS, TRUE_DEG = bending(22)
TIME_S = np.arange(len(ROWS)) / 50
IMU = sensed(TIME_S, TRUE_DEG)
FAULTS = {
    "none": lambda values: values,
    "empty": lambda values: values[:0],
    "one row": lambda values: values[:1],
    "brief": lambda values: values[:130],
    "missing": lambda values: values * np.nan,
    "zeros": lambda values: values * 0,
    "stuck": lambda values: values * 0 + values[0],
    "huge": lambda values: values * 1e300,
    "scattered": lambda values: np.where(TIME_S % 1.2 < 0.5, values.T, np.nan).T,
    "ends early": lambda values: np.where(TIME_S < 3, values.T, np.nan).T,
    "starts late": lambda values: np.where(TIME_S > 20, values.T, np.nan).T,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_faulty_data_gives_possible_angles_or_a_reason(fault):
    spoil, results = FAULTS[fault], []
    for rows, imu, angles in ((spoil(ROWS), IMU, TRUE_DEG), (ROWS, spoil(IMU), spoil(TRUE_DEG))):
        for reference in (imu, angles):
            with suppress(EdgeAdaptError):
                results.append(align(rows, reference, rate_hz=50, reference_rate_hz=50))
        spoiled, sound = (
            ReferenceMotion("a", TIME_S[: len(each)], each, Signal(IMU_CHANNELS, 50))
            for each in (imu, IMU)
        )
        for request, motions in (
            (BY_PHONE, [spoiled]),
            (BY_IMU, [spoiled]),
            (BY_TWO, [spoiled, sound]),
        ):
            with suppress(EdgeAdaptError):
                results.append(
                    measure_flexion(shown_of(rows, 50, request, motions), ELBOW, request)
                )
    assert results or fault != "none"
    for aligned in results:
        assert np.nanmin(aligned.flexion_deg) > -25
        assert np.nanmax(aligned.flexion_deg) < 165
