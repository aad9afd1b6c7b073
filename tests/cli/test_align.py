import re

import numpy as np
import pytest

from edgeadapt.angle.references.alignment import label_lag_s
from edgeadapt.errors import CalibrationRefused
from edgeadapt.formats.tables.reader import read_table
from edgeadapt.offline import align, load_model
from tests.references.motion import sensed
from tests.support.daemon import run_cli
from tests.support.pad_table import CHANNELS, RATE_HZ, bending, write_pad_table


def on_another_clock(true_deg, rate_hz, starts_s, drift):
    """The angles as a reference records them, which starts `starts_s` into the readings."""
    time_s = np.arange(len(true_deg)) / RATE_HZ
    own_s = np.arange(0, (time_s[-1] - starts_s) * (1 + drift), 1 / rate_hz)
    return own_s, np.interp(starts_s + own_s / (1 + drift), time_s, true_deg)


@pytest.mark.parametrize(
    ("duration_s", "starts_s", "drift"), [(20, 3.3, 0), (200, -41, 0.004), (900, 250, -150e-6)]
)
def test_the_lag_and_the_drift_are_found(duration_s, starts_s, drift):
    rows, true_deg = bending(duration_s, seed=1)
    _, angles = on_another_clock(true_deg, 120, starts_s, drift)
    aligned = align(rows, 180 - angles, rate_hz=RATE_HZ, reference_rate_hz=120)
    assert aligned.lag_s == pytest.approx(-starts_s * (1 + drift), abs=0.04)
    assert aligned.drift_ppm == pytest.approx(drift * 1e6, rel=0.1)
    assert np.isnan(aligned.flexion_deg).mean() == pytest.approx(
        max(starts_s, 0) / duration_s, abs=0.01
    )
    assert np.nanmean(np.abs(aligned.flexion_deg - true_deg)) < 2.5


@pytest.mark.parametrize("name", ["g4_curl45_1", "g6_curl90_1", "g1_seated_extension_1"])
def test_a_real_imu_that_starts_late_labels_a_real_sleeve(recordings, name):
    with np.load(recordings / f"knee/{name}.npz") as file:
        imu, true_deg = np.hstack([file["acc"], file["gyro"]])[1700:11000], file["flexion_deg"]
        aligned = align(
            file["stretch"],
            imu,
            rate_hz=100,
            reference_rate_hz=100.1,
            start_deg=true_deg[1700],
            joint="knee",
        )
    assert aligned.lag_s == pytest.approx(-17, abs=0.15)
    assert np.nanmean(np.abs(aligned.flexion_deg - true_deg)) < 7


def test_another_persons_curls_at_the_same_pace_are_refused(recordings):
    with (
        np.load(recordings / "knee/g4_curl45_1.npz") as own,
        np.load(recordings / "knee/g2_curl90_2.npz") as other,
        pytest.raises(CalibrationRefused, match="does not match"),
    ):
        align(
            own["stretch"],
            other["flexion_deg"],
            rate_hz=100,
            reference_rate_hz=100,
            convention="flexion",
        )


def test_late_labels_are_noticed(recordings):
    values = read_table(recordings / "elbow/flexion/c0_l0.csv", [*CHANNELS, "angle"]).values
    assert label_lag_s(values[8:, :6], values[:-8, 6], 50) == pytest.approx(0.16, abs=0.03)
    assert label_lag_s(values[:, :6], np.full(len(values), 90.0), 50) is None


def aligned_file(tmp_path, *flags, check=True):
    files = [tmp_path / "pad.csv", tmp_path / "reference.csv"]
    names = ",".join(CHANNELS)
    return run_cli(
        "align", *files, "--channels", names, "--out", tmp_path / "out.csv", *flags, check=check
    )


def test_an_imus_file_teaches_a_sensor_that_no_model_knows(tmp_path):
    rows, true_deg = bending(60)
    rows = np.round(3.3 - rows / 1000, 4)
    write_pad_table(tmp_path / "pad.csv", rows)
    own_s, angles = on_another_clock(true_deg[:1500], 104, -2, 0)
    imu = np.column_stack([own_s, sensed(own_s, angles, (20, 100, -60)) / ([9.81] * 3 + [1] * 3)])
    kept = (own_s < 12) | (own_s > 14)
    np.savetxt(
        tmp_path / "reference.csv",
        imu[kept],
        "%.4f",
        ",",
        header="t,ax,ay,az,gx,gy,gz",
        comments="",
    )
    said = aligned_file(
        tmp_path, "--imu", "ax,ay,az,gx,gy,gz", "--units", "g,deg/s", "--start-deg", true_deg[0]
    ).stderr
    assert float(re.search(r"Lag (\S+) s", said)[1]) == pytest.approx(2, abs=0.04)
    assert "readings fall" in said
    written = read_table(tmp_path / "out.csv", [*CHANNELS, "reference_deg"]).values
    np.testing.assert_array_equal(written[:, :6], rows)
    assert np.isnan(written[[550, 1600], 6]).all()
    assert np.nanmean(np.abs(written[:, 6] - true_deg)) < 2

    halves = [tmp_path / "a.csv", tmp_path / "b.csv"]
    header, lines = np.split((tmp_path / "out.csv").read_text().splitlines(keepends=True), [2])
    for path, half in zip(halves, np.split(lines, [750]), strict=True):
        path.write_text("".join([*header, *half]))
    flags = ["--model", "stretch", "--joint", "knee", "--channels", ",".join(CHANNELS)]
    run_cli(
        "predict",
        tmp_path / "pad.csv",
        *flags,
        "--examples",
        *halves,
        "--out",
        tmp_path / "angles.csv",
    )
    flexion_deg = read_table(tmp_path / "angles.csv", ["flexion_deg"]).values[:, 0]
    assert np.mean(np.abs(flexion_deg - true_deg)[1500:]) < 5

    model = load_model("stretch", channels=CHANNELS, rate_hz=RATE_HZ, joint="knee")
    calibrated = model.calibrate(rows, reference_deg=written[:, 6])
    assert calibrated.calibration.summary["scale_source"] == "measured"
    assert np.mean(np.abs(calibrated.predict(rows).flexion_deg - true_deg)[1500:]) < 5


def test_every_column_is_kept_as_it_was_saved(tmp_path):
    rows, true_deg = bending(20)
    lines = [";".join([*map(str, row + 0.5), '"a;b"']).replace(".", ",") for row in rows]
    (tmp_path / "pad.csv").write_text("\n".join([";".join([*CHANNELS, "note"]), *lines]))
    np.savetxt(tmp_path / "reference.csv", true_deg, header="elbow", comments="")
    aligned_file(
        tmp_path,
        "--rate",
        50,
        "--reference-rate",
        50,
        "--label",
        "elbow",
        "--convention",
        "flexion",
    )
    written = (tmp_path / "out.csv").read_text().splitlines()[2:]
    assert [line.rpartition(";")[0] for line in written] == lines
    labels = read_table(tmp_path / "out.csv", ["reference_deg"]).values[:, 0]
    assert np.nanmean(np.abs(labels - true_deg)) < 2.5


@pytest.mark.parametrize(
    ("angles", "flags", "message"),
    [
        (bending(30)[1], [], "--reference-rate"),
        (bending(30)[1], ["--reference-rate", 30, "--convention", "flexion"], "does not match"),
        (bending(30)[1] / 4 + 70, ["--reference-rate", 50], "Give --convention"),
        (np.radians(bending(30)[1]), ["--reference-rate", 50], "in degrees"),
    ],
)
def test_a_reference_that_cannot_be_trusted_writes_nothing(tmp_path, angles, flags, message):
    write_pad_table(tmp_path / "pad.csv", bending(30)[0])
    np.savetxt(tmp_path / "reference.csv", angles, header="angle", comments="")
    finished = aligned_file(tmp_path, "--label", "angle", *flags, check=False)
    assert finished.returncode == 1
    assert message in finished.stderr
    assert not (tmp_path / "out.csv").exists()
