import numpy as np
import pytest

from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.formats.tables.reader import read_table
from edgeadapt.offline import load_model
from edgeadapt.sensors.simulated.imu import SimulatedImu
from tests.support.daemon import run_cli
from tests.support.pad_table import CHANNELS, RATE_HZ, bending, resting, write_pad_table


def predicted(path, *flags):
    out = path.with_suffix(".out")
    run_cli("predict", path, "--rate", RATE_HZ, "--out", out, *flags)
    return read_table(out, ["flexion_deg", "interior_deg", "repetitions"]).values


def test_the_command_and_the_python_interface_agree(tmp_path):
    rows, true_deg = bending(120)
    rows[3000:3100] = np.nan
    flexion_deg, interior_deg, counts = predicted(write_pad_table(tmp_path / "a.csv", rows)).T
    angles = load_model(channels=CHANNELS, rate_hz=RATE_HZ).calibrate(rows).predict(rows)

    np.testing.assert_allclose(flexion_deg, angles.flexion_deg, atol=0.002)
    np.testing.assert_allclose(interior_deg, angles.interior_deg, atol=0.002)
    assert np.isnan(flexion_deg[3050])
    assert np.nanmean(np.abs(flexion_deg - true_deg)) < 15
    assert counts[-1] == sum(each.kind == "repetition" for each in angles.occurrences) > 10


def test_the_rate_comes_from_a_time_column(tmp_path):
    rows, path = bending(60)[0][::2], tmp_path / "timed.csv"
    timed = np.column_stack([np.arange(len(rows)) / 25, rows])
    np.savetxt(path, timed, "%g", ",", header=",".join(["time", *CHANNELS]), comments="")
    assert "25 Hz, from its time" in run_cli("predict", path, "--out", tmp_path / "out").stderr
    angles = load_model(channels=CHANNELS, rate_hz=25).calibrate(rows).predict(rows)
    written_deg = read_table(tmp_path / "out", ["flexion_deg"]).values[:, 0]
    np.testing.assert_allclose(written_deg, angles.flexion_deg, atol=0.002)


def test_a_file_that_gives_no_rate_is_refused(tmp_path):
    np.savetxt(path := tmp_path / "a.csv", bending(20)[0], "%g", ",", header=",".join(CHANNELS))
    assert "--rate" in run_cli("predict", path, "--out", tmp_path / "out", check=False).stderr
    assert not (tmp_path / "out").exists()


def test_gaps_are_treated_as_they_are_live(tmp_path):
    first, second, path = bending(40)[0], bending(30, seed=1)[0] + 60, tmp_path / "gaps.csv"
    time_s = np.arange(3500) / RATE_HZ + np.repeat([0, 5, 599], [1000, 1000, 1500])
    timed = np.column_stack([time_s, np.vstack([first, second])])
    np.savetxt(path, timed, "%g", ",", header=",".join(["time", *CHANNELS]), comments="")
    said = run_cli("predict", path, "--out", tmp_path / "out").stderr
    assert "gap of 5 s before row 1,001." in said
    assert "gap of 594 s before row 2,001, which ends the wearing" in said

    model = load_model(channels=CHANNELS, rate_hz=RATE_HZ)
    worn, worn_again = model.calibrate(first), model.calibrate(second)
    parts = [
        worn.predict(first[:1000]),
        worn.predict(first[1000:], gap_s=5),
        worn_again.predict(second),
    ]
    written_deg = read_table(tmp_path / "out", ["flexion_deg"]).values[:, 0]
    np.testing.assert_allclose(
        written_deg, np.concatenate([each.flexion_deg for each in parts]), atol=0.002
    )


def test_a_row_depends_on_no_later_row_however_the_file_was_saved(tmp_path):
    rows = bending(30)[0] + 0.5
    whole = write_pad_table(tmp_path / "whole.csv", rows)
    start = write_pad_table(tmp_path / "start.csv", rows[:700])
    saved = start.read_text().upper().replace(",", ";").replace(".", ",")
    start.write_text(f"Left elbow\n\n{saved}", encoding="utf-8-sig")
    expected = predicted(whole)[:700]
    np.testing.assert_allclose(predicted(start, "--calibrate-on", whole), expected, atol=0.002)


def test_a_calibration_may_hold_fewer_channels_than_the_recording(tmp_path):
    rows = bending(30)[0]
    six, two = write_pad_table(tmp_path / "six.csv", rows), tmp_path / "two.csv"
    np.savetxt(two, rows[:, [0, 5]], "%g", ",", header="r1,r6", comments="")
    np.testing.assert_allclose(predicted(six, "--calibrate-on", two), predicted(two), atol=0.002)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "Cannot calibrate on"),
        (["--out", "FILE"], "would overwrite"),
        (["--model", "knee"], "no model 'knee'"),
        (["--model", "FILE"], "not a usable model file"),
        (["--model", "imu"], "needs --examples"),
        (["--channels", "r1,r2,r3"], "does not fit the channels"),
        (["--channels", "r1,r9"], "no header with the columns r1, r9"),
        (["--range", "90:10"], "smaller flexion first"),
        (["--channels", "r1,r2,r6"], "would ignore the channels r2"),
        (["--model", "stretch"], "--channels"),
        (["--examples", "FILE"], "the file that `edgeadapt align` writes"),
        (["--joint", "knee"], "trained on the elbow"),
        (["--rate", "0"], "positive number"),
    ],
)
def test_bad_input_gets_one_message_and_loses_nothing(tmp_path, flags, message):
    path = write_pad_table(tmp_path / "rest.csv", resting(10))
    before = path.read_bytes()
    flags = [path if flag == "FILE" else flag for flag in flags]
    flags += [] if "--out" in flags else ["--out", tmp_path / "out.csv"]
    finished = run_cli("predict", path, *flags, check=False)
    assert finished.returncode == 1
    assert message in finished.stderr
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [before]


def test_the_python_interface_refuses_with_the_reason():
    model = load_model(channels=CHANNELS, rate_hz=RATE_HZ)
    with pytest.raises(CalibrationRefused):
        model.calibrate(resting(10))
    with pytest.raises(EdgeAdaptError, match=r"shape \(rows, 6\)"):
        model.calibrate(resting(10).T)


def test_a_second_file_is_not_taken_for_the_first_by_mistake(tmp_path):
    a, b, c = (write_pad_table(tmp_path / f"{name}.csv", resting(1)) for name in "abc")
    for files in ([a, b], ["--examples", a, b, c]):
        assert (
            "takes one FILE"
            in run_cli("predict", *files, "--out", tmp_path / "out", check=False).stderr
        )


def test_with_examples_a_wearing_that_ends_is_followed_by_another(tmp_path):
    (first, first_deg), (second, second_deg) = bending(620), bending(60, seed=1)
    taught = np.column_stack([first, first_deg])[:1500]
    header = ",".join([*CHANNELS, "reference_deg"])
    np.savetxt(examples := tmp_path / "taught.csv", taught, "%g", ",", header=header, comments="")
    path = write_pad_table(tmp_path / "a.csv", np.vstack([first, second[:, ::-1] + 40]))
    flexion_deg = predicted(path, "--examples", examples)[:, 0]
    assert np.nanmean(np.abs(flexion_deg[:31_000] - first_deg)) < 5
    assert np.corrcoef(flexion_deg[-1500:], second_deg[-1500:])[0, 1] > 0.9


def test_a_short_file_at_its_own_rate_and_units_names_its_activity(tmp_path):
    imu, lines = SimulatedImu(50, seed=0), ["# rate_hz: 50", "# units: g", "X,Y,Z,label"]
    for label in ("walk", "sit", "run"):
        imu.perform(label)
        lines += [f"{x},{y},{z},{label}" for x, y, z in imu.take(1200)[0]]
    (tmp_path / "taught.csv").write_text("\n".join(lines))
    imu.perform("walk")
    walk_g = imu.take(700)[0][100:]
    walk = np.column_stack(
        [np.interp(np.arange(1200) / 2, np.arange(600), each) for each in walk_g.T]
    )
    header = "Logger 2, at 100 Hz\nn,X,Y,Z\n,m/(s^2),m/(s^2),m/(s^2)"
    numbered = np.column_stack([np.arange(1200), 9.81 * walk])
    np.savetxt(tmp_path / "a.csv", numbered, "%g", ",", header=header, comments="")
    flags = ["--model", "imu", "--channels", "2,3,4", "--examples", tmp_path / "taught.csv"]
    said = run_cli("predict", tmp_path / "a.csv", *flags, "--out", tmp_path / "out").stderr
    assert "as 100 Hz, from the lines above its header, and in m/s^2" in said
    assert set(
        read_table(tmp_path / "out", ["confidence"], ["activity"]).texts["activity"][600:]
    ) == {"walk"}
