import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeadapt.activity.conditioning import Conditioner, condition
from edgeadapt.activity.modalities import MODALITIES
from edgeadapt.activity.settings import read_activity_settings
from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.formats.model_file import read_model
from edgeadapt.tracking.resampling import Resampler
from edgeadapt.tracking.samples import Signal


def tone(frequency_hz, rate_hz, seconds=4):
    return np.sin(2 * np.pi * frequency_hz * np.arange(seconds * rate_hz) / rate_hz + 1)[:, None]


def modality(sensor, rate_hz, units, channels):
    settings = read_activity_settings(read_model("imu"))
    settings = settings.model_copy(update={"sensor": sensor, "channel_count": channels})
    return MODALITIES[sensor](settings, rate_hz, units, False)


def conditioned(rows, signal, *model):
    return condition(rows, signal, modality(*model, rows.shape[1]))


def refuse_wrong_units(rows, sensor, units):
    kind = modality(sensor, 25, "g" if sensor == "imu" else "counts", rows.shape[1])
    kind.refuse_wrong_units(rows, Signal(("a",) * rows.shape[1], 25, units))


def size(rows):
    return np.sqrt(2) * rows.std()


@pytest.mark.parametrize(("from_hz", "to_hz"), [(50, 25), (30, 50), (104, 25), (1000, 200)])
def test_resampling_keeps_a_tone_and_reports_when_each_row_is_due(from_hz, to_hz):
    rows, sources = Resampler(from_hz, to_hz, 1).push(tone(3, from_hz))
    phases = 2 * np.pi * 3 * np.arange(len(rows)) / to_hz
    basis = np.column_stack([np.sin(phases), np.cos(phases)])
    fit = np.linalg.lstsq(basis, rows)[0]
    assert np.linalg.norm(fit) == pytest.approx(1, abs=0.01)
    assert np.abs(basis @ fit - rows).max() < 0.01
    assert sources[-1] >= 4 * from_hz - 1 - from_hz / to_hz
    shorter, _ = Resampler(from_hz, to_hz, 1).push(tone(3, from_hz)[: sources[40] + 1])
    np.testing.assert_allclose(shorter[:41], rows[:41])


def test_resampling_removes_what_would_alias():
    assert size(Resampler(100, 25, 1).push(tone(22, 100))[0]) < 0.001


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.sampled_from([("imu", 50, 25), ("emg", 200, 200), ("emg", 1000, 200), ("pad", 20, 30)]),
    st.lists(st.integers(0, 600), max_size=12),
    st.integers(0, 590),
    st.integers(0, 150),
)
def test_blocks_make_no_difference(kind, cuts, hole_start, hole_rows):
    sensor, from_hz, to_hz = kind
    rows = np.random.default_rng(0).normal(700, 5, (600, 3))
    rows[hole_start : hole_start + hole_rows, 1] = np.nan
    signal, units = Signal(("a", "b", "c"), from_hz), "g" if sensor == "imu" else "counts"
    conditioner = Conditioner(signal, modality(sensor, to_hz, units, 3))
    parts = [conditioner.push(block)[0] for block in np.split(rows, sorted(cuts))]
    whole = conditioned(rows, signal, sensor, to_hz, units)
    np.testing.assert_allclose(np.concatenate(parts), whole, atol=1e-8)


@pytest.mark.parametrize(("rate_hz", "mains_hz"), [(200, 50), (250, 50), (250, 60), (1000, 60)])
def test_emg_loses_its_offset_sway_and_hum_from_the_first_row(rate_hz, mains_hz):
    def filtered(rows):
        return conditioned(rows, Signal(("a",), rate_hz, "uV", mains_hz=mains_hz), "emg", 200, "uV")

    assert np.abs(filtered(1e5 + 1000 * tone(mains_hz, rate_hz))).max() < 1
    assert size(filtered(tone(1, rate_hz))[100:]) < 0.01
    assert size(filtered(tone(72, rate_hz))) > 0.8


def test_a_short_hole_is_bridged_and_a_long_one_is_not():
    rows = np.ones((100, 3))
    rows[10:12], rows[50:80, 2], rows[90, 0] = np.nan, np.nan, 1e300
    result = conditioned(rows, Signal(("x", "y", "z"), 25), "imu", 25, "g")
    assert np.flatnonzero(np.isnan(result[:, 0])).tolist() == list(range(52, 80))
    assert np.nanmax(result) == 1


@pytest.mark.parametrize(("sensor", "from_hz", "to_hz"), [("emg", 250, 200), ("pad", 50, 30)])
def test_a_stream_that_starts_in_a_hole_has_no_step_from_zero(sensor, from_hz, to_hz):
    rows = np.full((2 * from_hz, 2), 700.0)
    rows[:15, 1] = np.nan
    result = conditioned(rows, Signal(("a", "b"), from_hz), sensor, to_hz, "counts")
    is_whole = np.isfinite(result[:, 0])
    assert is_whole[to_hz:].all()
    assert np.ptp(result[is_whole]) < 1e-6


def test_a_spike_on_a_pad_is_removed():
    rows = np.full((60, 2), 1030.0)
    rows[30, 0] = 4479
    assert conditioned(rows, Signal(("r1", "r6"), 30), "pad", 30, "counts").max() == 1030


@pytest.mark.parametrize(("units", "one_g"), [("m/s^2", 9.80665), ("M/S²", 9.80665), ("mg", 1000)])
def test_only_the_accelerometer_is_converted(units, one_g):
    result = conditioned(np.full((4, 6), one_g), Signal(tuple("abcdef"), 25, units), "imu", 25, "g")
    np.testing.assert_allclose(result[0], [1, 1, 1, one_g, one_g, one_g])


@pytest.mark.parametrize(
    ("sensor", "units", "scale", "complaint"),
    [
        ("imu", "g", 9.8, "look like m/s"),
        ("imu", "m/s^2", 1, "look like g"),
        ("imu", "g", 0.02, "Include gravity"),
        ("emg", "V", 1000, "no muscle"),
        ("emg", "uV", 1e-4, "no muscle"),
    ],
)
def test_sizes_that_contradict_the_units_are_refused(sensor, units, scale, complaint):
    rows = np.random.default_rng(0).normal([0, 1, 0], 0.2, (200, 3))
    refuse_wrong_units(rows, sensor, "g" if sensor == "imu" else "mV")
    with pytest.raises(CalibrationRefused, match=complaint):
        refuse_wrong_units(scale * rows, sensor, units)


@pytest.mark.parametrize(("rate_hz", "units", "complaint"), [(2, "g", "2 Hz"), (50, "uV", "uV")])
def test_what_cannot_be_converted_is_refused(rate_hz, units, complaint):
    with pytest.raises(EdgeAdaptError, match=complaint):
        Conditioner(Signal(("x", "y", "z"), rate_hz, units), modality("imu", 25, "g", 3))
