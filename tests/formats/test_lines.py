import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeadapt.formats.line_reader import LineReader
from edgeadapt.formats.lines import parse_line

ROWS = [[1.5 + n, -2.0 - n, 300.0 * n] for n in range(8)]
COLUMNS = ["acc_x", "acc_y", "acc_z"]


def printed(template, rows=ROWS):
    return [line for row in rows for line in (template % tuple(row)).split("\n")]


def read(lines, columns=COLUMNS, tag=None):
    reader = LineReader(columns, tag)
    return [sample.values for line in lines for sample in reader.take(line)], reader


@pytest.mark.parametrize(
    "template",
    [
        "%g,%g,%g",
        " %g  %g\t%e ",
        "%g, %g, %+g,",
        "%g;%g;%g",
        "%g,%g,%g;",
        "%g/%g/%g",
        "%g:%g:%g",
        "| %8.2f | %8.2f | %8.2f |",
        "(%g, %g, %g)",
        "[%g %g %g]",
        "<%g,%g,%g>",
        "x:%g,y:%g,z:%g",
        "x %g y %g z %g",
        "Label 1:%g\tLabel 2:%g\tAVG5:%g",
        "Sensor #1: %g, Sensor #2: %g, Sensor #3: %g",
        "%g - %g - %g",
        "X -> %g Y -> %g Z -> %g",
        "Accelerometer:\n X = %g\n Y = %g\n Z = %g\n",
        "a[0]=%g a[1]=%g a[2]=%g",
        "ch-1: %g, ch-2: %g, ch-3: %g",
        "AcX = %g | AcY = %g | AcZ = %g",
        "X: %g m/s^2 Y: %g m/s^2 Z: %g m/s^2",
        "%gg, %gg, %gg",
        "%g° %g° %g°",
        "X (mg): %g  Y (mg): %g  Z (mg): %g",
        "Acceleration X: %g, Y: %g, Z: %g m/s^2\nTemperature: 25.3 degC\n",
        "Accelerometer (m/s^2): (%g, %g, %g)",
        "Accel: X=%g Y=%g Z=%g",
        "ypr\t%g\t%g\t%g",
        "a/g:\t%g\t%g\t%g",
        "IMU 1: %g, %g, %g",
        "$IMU,%g,%g,%g*4F",
        "10:00:00.033 -> %g, %g, %g",
        "2027-01-04 10:00:00.033,%g,%g,%g",
        "[10:00:00] %g %g %g",
        "[00:00:01.234,567] <inf> main: x=%g y=%g z=%g",
        "\x1b[0;32mI (1234) imu: %g %g %g\x1b[0m",
        '{"ax": %g, "ay": %g, "az": %g}',
        '{"id":"esp32-01","on":true,"t":17,"acc":{"x":%g,"y":"%g","z":%g},"gyro":[1,2,3]}',
        '{"acc": [%g, %g, %g]}',
        "{'x': %g, 'y': %g, 'z': %g}",
        "heat:21 Acc X:%g ACC_Y:%g acc-z:%g",
        ">AccelX:%g\n>AccelY:%g\n>AccelZ:%g",
        "X = %g g\nY = %g g\nZ = %g g\n-----",
        "acc_x:%g acc_y:%g\nheat:21\nacc_z:%g",
        '{"x":%g}\n{"y":%g}\n{"z":%g}',
        "%g,%g,%g\nBattery: 80%%",
    ],
)
def test_lines_as_boards_print_them(template):
    boot = ["ets Jan  8 2013,rst cause:2", "MPU6050 found!", "Readings:"]
    samples, reader = read([*boot, *printed(template)])
    assert (samples, reader.bad_lines) == (ROWS, 0)


def test_a_sign_apart_from_its_number_is_damage():
    assert parse_line("X: - 0.5") is parse_line("- 0.5") is None


def test_decimal_commas_and_a_header():
    assert read(["1,5;-2;3,25"])[0] == [[1.5, -2, 3.25]]
    assert read(["acc_z,acc_x,acc_y", "300,1.5,-2"])[0] == [[1.5, -2, 300]]


@pytest.mark.parametrize(
    ("text", "tag", "labels", "units"),
    [
        ("A: 1, 2", "A:", ("", ""), ("", "")),
        ("Rotation X: 1, Y: 2 rad/s", "Rotation", ("X", "Y"), ("", "rad/s")),
        ("Gyro (deg/s): 1 2", "Gyro (deg/s):", ("", ""), ("deg/s", "deg/s")),
        ("Left arm:1 V Right arm [mV]=2", "", ("Left arm", "Right arm"), ("V", "mV")),
        ('{"type": "acc", "v": [1, 2]}', "acc", ("v_1", "v_2"), ("", "")),
    ],
)
def test_tags_labels_and_units(text, tag, labels, units):
    assert parse_line(text) == ((tag, labels, units), [1, 2])


@pytest.mark.parametrize(
    ("template", "tags"),
    [
        ("G: 7, 8, 9\nA: %g, %g, %g\nM: 1, 2, 3", ["G:", "A:", "M:"]),
        ("Gyro:\nX=7\nY=8\nZ=9\nAccel:\nX=%g\nY=%g\nZ=%g", ["Gyro:", "Accel:"]),
        ("-- Gyro --\na=7 b=8 c=9\n-- Acc --\na=%g b=%g c=%g", ["-- Gyro --", "-- Acc --"]),
        ("$GYR,7,8,9\n$ACC,%g,%g,%g", ["$GYR,", "$ACC,"]),
        ("IMU 2: 7 8 9\nIMU 1: %g %g %g", ["IMU 2:", "IMU 1:"]),
        ("Gyro X: 7, Y: 8, Z: 9\nAccel X: %g, Y: %g, Z: %g", ["Gyro", "Accel"]),
        ("G: acc_x=7 acc_y=8 acc_z=9\nA: acc_x=%g acc_y=%g acc_z=%g", ["G:", "A:"]),
        ('{"is":"gyro","v":[7,8,9]}\n{"is":"acc","v":[%g,%g,%g]}', ["gyro", "acc"]),
    ],
)
def test_lines_with_different_tags_are_never_merged(template, tags):
    for columns in (COLUMNS, [*COLUMNS, "gyro_x", "gyro_y", "gyro_z"], []):
        samples, reader = read(printed(template), columns)
        assert (samples, {form.tag for form in reader.forms}) == ([], set(tags))
    samples, reader = read(printed(template), tag=tags[1].lower())
    assert (samples, reader.bad_lines) == (ROWS, 0)


@pytest.mark.parametrize(
    ("template", "tag"),
    [
        ("2,7,8,9\n1,%g,%g,%g", "1,"),
        ("G7,8,9\nA%g,%g,%g", "A"),
        ("gx:7 gy:8 gz:9\nax:%g ay:%g az:%g", "ax"),
        (">GyroX:7\n>AccelX:%g\n>AccelY:%g\n>AccelZ:%g", ">Accel"),
    ],
)
def test_a_tag_is_whatever_the_line_starts_with(template, tag):
    assert read(printed(template))[0] == []
    assert read(printed(template), tag=tag)[0] == ROWS


@pytest.mark.parametrize("skipped", [1, 2])
def test_a_cycle_joined_part_way_keeps_its_order(skipped):
    samples, reader = read(printed("s9:%g\ns10:%g\ns11:%g")[skipped:])
    assert (samples, reader.bad_lines) == (ROWS[1:], 0)


@pytest.mark.parametrize("lost", [12, 13, 14])
def test_a_lost_line_spoils_only_its_sample(lost):
    lines, reader = printed("x:%g\ny:%g\nz:%g"), LineReader(COLUMNS)
    del lines[lost]
    samples = [sample for line in lines for sample in reader.take(line)]
    assert [sample.values for sample in samples] == ROWS[:4] + ROWS[5:]
    assert [sample.spoiled_before for sample in samples] == [0, 0, 0, 0, 1, 0, 0]


def test_with_no_columns_every_value_is_read_with_its_mark():
    reader = LineReader()
    lines = printed("x:%g\ny:%g\nz:%g")
    samples = [sample for at, line in enumerate(lines) for sample in reader.take(line, at)]
    assert [(sample.values, sample.mark) for sample in samples] == [
        (row, 3 * n + 2) for n, row in enumerate(ROWS)
    ]
    assert reader.form.labels == ["x", "y", "z"]


def test_a_board_with_a_new_sketch_is_read_again():
    rows = np.arange(900.0).reshape(-1, 3).tolist()
    samples, _ = read(printed("A: %g %g %g") + printed("x=%g y=%g z=%g", rows))
    assert samples[-200:] == rows[-200:]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text('019.,;:=-e xyg[]{}"(/|\tnaif', max_size=16), max_size=8), st.booleans())
def test_any_text_gives_finite_samples_or_none(lines, has_tag):
    samples, _ = read(lines * 3, ["x", "y"], "x" if has_tag else None)
    assert all(len(sample) == 2 and np.isfinite(sample).all() for sample in samples)


@pytest.mark.parametrize("text", ['{"a":' + "[" * 1020 + "]" * 1020 + "}", "a" * 2048, "1" * 3000])
def test_a_huge_line_gives_no_values(text):
    assert read([text] * 3)[0] == []
