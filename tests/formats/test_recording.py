import numpy as np
import pytest

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.tables.reader import read_table
from edgeadapt.formats.tables.recording import describe_companion, describe_table
from edgeadapt.formats.tables.writing import number_lines
from edgeadapt.study.export import header_line, signal_lines
from edgeadapt.tracking.samples import Signal

ROWS = "".join(f"{row % 7},{row % 5},0.5\n" for row in range(300))
TIMED = "time,x\n" + "".join(f"{row / 100},1\n" for row in range(300))


def saved(tmp_path, text, name="table.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


@pytest.mark.parametrize(
    ("preamble", "rate_hz"),
    [
        ("# rate_hz: 62,5", 62.5),
        ("--- Made by Logger 3+ v6.0.0 on 1/2/2026 at 100 Hz  Filter Normal ---\nSerial: 50", 100),
        ("%Channels = 8\n%Sample Rate = 250.0 Hz", 250),
        ("sep=,\nOutputRate:,60Hz", 60),
        ("Sampling rate (Hz),128", 128),
        ("Frequency [kHz]: 2", 2000),
        ('# {"device": "a", "sampling rate": 1000, "bits": 16}', 1000),
        ("Abtastrate;12,5 Hz", 12.5),
        ("Notch filter: 50 Hz\nBand 20-450 Hz\nRecorded at 1 kHz", 1000),
        ("200 Hz, with a 20 Hz low-pass", 200),
        ("Notch: 50 Hz\nSample interval: 8 ms", 125),
        ("Sampling period (µs),500", 2000),
        ("dt = 0,02 sec", 50),
        ("Sample rate: 60 Hz\nSample period: 17 ms", 60),
    ],
)
@pytest.mark.parametrize("channels", [["x", "y"], ["2", "3"]])
def test_one_rate_in_the_preamble_is_taken(tmp_path, preamble, rate_hz, channels):
    table = describe_table(saved(tmp_path, f"{preamble}\nx,y,z\n{ROWS}"), channels)
    assert table.rate_hz == rate_hz
    assert f"{rate_hz:g} Hz" in table.notice


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"x,y,z\n{ROWS}", "gives no sample rate, .* --rate"),
        (f"Sample interval: 20\nx,y,z\n{ROWS}", "gives no sample rate"),
        (f"Mains: 50 Hz\nx,y,z\n{ROWS}", "gives no sample rate"),
        (f"Accel 100 Hz, EMG 1000 Hz\nx,y,z\n{ROWS}", "mentions 100 Hz and 1000 Hz"),
        (f"# rate_hz: fast\nx,y,z\n{ROWS}", "must be followed by a positive number"),
        ("Recorded at 50 Hz\n" + TIMED.replace("time", "time (s)"), "time column gives 100 Hz"),
    ],
)
def test_a_rate_is_never_guessed(tmp_path, text, message):
    path = saved(tmp_path, text)
    with pytest.raises(EdgeAdaptError, match=message):
        describe_table(path, ["x"])
    assert describe_table(path, ["x"], rate_hz=30).rate_hz == 30


def test_a_time_column_chooses_among_the_rates_that_are_mentioned(tmp_path):
    assert describe_table(saved(tmp_path, f"100 Hz and 25 Hz\n{TIMED}"), ["x"]).rate_hz == 100


@pytest.mark.parametrize(
    ("above", "units"),
    [
        ("# units: m/s^2,rad/s,,\nx,y,z", "m/s^2,rad/s"),
        ("x (m/s²),y (m/s²),z [°/s]", "m/s^2,deg/s"),
        ("x (m/(s^2)),y,z", "m/s^2"),
        ("x,y,z\nm/(s^2),m/(s^2),m/(s^2)", "m/s^2"),
        ("Sensor 1,Sensor 2,Sensor 3\nx,y,z\n[µV],[µV],[µV]", "uV"),
        ("ax_mg,ay_mg,az_mg", "mg"),
        ("Units: mV\nx,y,z", "mV"),
        ("ch_e,ch_f,ch_g", None),
        ("x (left),y,z", None),
    ],
)
def test_units_come_from_titles_and_rows(tmp_path, above, units):
    path = saved(tmp_path, f"{above}\n{ROWS}")
    assert describe_table(path, ["1", "2", "3"], 50).units == units
    assert describe_table(path, ["1", "2", "3"], 50, "g").units == "g"
    assert len(read_table(path, ["1", "2", "3"]).values) == 300


def test_numbered_channels_are_found_in_another_file_by_their_titles(tmp_path):
    main = describe_table(saved(tmp_path, f"t,x,y\ns,g,g\n{ROWS}"), ["2", "3"], 30)
    other = describe_companion(saved(tmp_path, f"x,y,z\n{ROWS}", "other.csv"), main)
    assert (other.channels, other.rate_hz, other.units) == (("x", "y"), 30, "g")


@pytest.mark.parametrize("units", ["", "V,V,V\n"])
def test_a_missing_column_lists_the_real_header(tmp_path, units):
    path = saved(tmp_path, f"Device:,Dot1\nRate:,60Hz\n\nn,free_x,free_y\n{units}{ROWS}")
    with pytest.raises(EdgeAdaptError, match=r"it has: n, free_x, free_y\)"):
        describe_table(path, ["acc_x"])


def log(*forms, clock=True):
    """At 50 Hz, stamped every 33 ms as the Arduino IDE does, after a boot message."""
    lines = ["10:00:00.000 -> Starting at 115200 baud"[16 * (not clock) :]]
    for row in range(400):
        stamp = f"10:00:{row * 20 // 33 * 0.033:06.3f} -> " if clock else ""
        lines += [stamp + form.format(700 + row, -row / 4) for form in forms]
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    "forms",
    [
        ["{},{}"],
        ["{}\t{}"],
        ["({}, {})"],
        ["left={} right={}"],
        ["Stretch A: {}, B: {}"],
        ["r6 = {1} || r1 = {0}"],
        ['{{"r1": {}, "r6": {}}}'],
        ["r1: {0}", "r6: {1}"],
    ],
)
def test_a_serial_monitors_log_reads_as_it_stands(tmp_path, forms):
    path = saved(tmp_path, log(*forms))
    assert describe_table(path, ["r1", "r6"]).rate_hz == pytest.approx(50, abs=0.2)
    expected = np.column_stack([700 + np.arange(400), -np.arange(400) / 4])
    np.testing.assert_array_equal(read_table(path, ["r1", "r6"]).values, expected)


@pytest.mark.parametrize("stamp", ["[{}] ", "{} > ", "2026-01-31 {}\t"])
def test_other_terminals_stamp_lines_their_own_way(tmp_path, stamp):
    lines = (stamp.format(f"10:00:{row / 25:06.3f}") + f"{row},2,3\n" for row in range(300))
    path = saved(tmp_path, "".join(lines))
    assert describe_table(path, ["x", "y", "z"]).rate_hz == 25
    assert read_table(path, ["1", "2", "3"]).values[-1].tolist() == [299, 2, 3]


def test_a_setting_above_untitled_rows_is_not_the_first_of_them(tmp_path):
    assert len(read_table(saved(tmp_path, f"Height,180,\nWeight,75,\n{ROWS}"), ["2"]).values) == 300


def test_a_log_with_no_clock_may_give_its_own_time_and_units(tmp_path):
    lines = (f"millis: {row * 40}, x: {row % 3} m/s^2, y: 1 m/s^2\n" for row in range(300))
    table = describe_table(saved(tmp_path, "".join(lines)), ["x", "y"])
    assert (table.rate_hz, table.units) == (25, "m/s^2")


def test_a_damaged_line_of_a_log_keeps_its_row(tmp_path):
    path = saved(tmp_path, log("{},{}").replace("1000,-75.0", "10\x0000"))
    values = read_table(path, ["1", "2"]).values
    assert len(values) == 400
    assert np.flatnonzero(np.isnan(values[:, 0])).tolist() == [300]


def test_a_log_of_several_sensors_is_not_merged(tmp_path):
    with pytest.raises(EdgeAdaptError, match=r"several kinds of line \(A:; G:\)"):
        read_table(saved(tmp_path, log("A: {}, {}", "G: {}, {}")), ["r1", "r6"])


def test_numbers_are_written_as_python_would_write_them():
    random = np.random.default_rng(0)
    values = random.normal(size=(3, 2000)) * 10.0 ** random.integers(-3, 5, (3, 2000))
    values[random.random(values.shape) < 0.1] = np.nan
    expected = "".join(f"{a:z.3f},{b:z.1f},{c:z.0f}\n" for a, b, c in values.T)
    assert number_lines(list(values), [3, 1, 0]) == expected.replace("nan", "")


@pytest.mark.parametrize(
    ("head", "line"),
    [
        ("# t a b\n", "{s:.6e} {a:.6e} {b:.6e}"),
        ("% fs = 50\n% a b\n", "  {a}  {b}"),
        ("Separator\tTab\n***End_of_Header***\nX_Value\ta\tb\tComment\n", "{s:.6f}\t{a}\t{b}"),
        ("I (31) boot: ESP-IDF v5.1 bootloader\n", "I ({ms}) sleeve: a={a} b={b}"),
        ("", "\x1b[0;32mI ({ms}) sleeve: a={a} b={b}\x1b[0m"),
        ("*** Booting Zephyr OS ***\n", "[00:00:{s:06.3f},000] <inf> main: a: {a}, b: {b}"),
    ],
)
def test_other_programs_files_give_their_values_and_rate(tmp_path, head, line):
    rows = [[500 + n % 7, 600 + n % 5] for n in range(300)]
    lines = [line.format(s=n / 50, ms=500 + 20 * n, a=a, b=b) for n, (a, b) in enumerate(rows)]
    path = saved(tmp_path, head + "\n".join(lines) + "\n")
    assert describe_table(path, ["a", "b"]).rate_hz == 50
    assert read_table(path, ["a", "b"]).values.tolist() == rows


def test_a_number_that_falls_on_another_files_time_column_is_refused(tmp_path):
    bare = describe_table(saved(tmp_path, ROWS), ["1", "2"], 50)
    with pytest.raises(EdgeAdaptError, match=r"Column 1 of .* is time_s"):
        describe_companion(saved(tmp_path, f"time_s,a,b\n{ROWS}", "taught.csv"), bare)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("padding", range(3))
def test_one_accent_deep_in_a_file_settles_its_encoding(tmp_path, encoding, padding):
    """In UTF-8, one of the paddings puts the two bytes of the accent in different blocks."""
    label = "s" * padding + "é"
    text = "x,label\n" + "1,a\n" * 32765 + f"2,{label}\n" + "3,a\n" * 40000
    (path := tmp_path / "long.csv").write_text(text, encoding=encoding)
    assert read_table(path, ["x"], ["label"]).texts["label"][32765] == label


def test_our_own_files_need_no_channels_named(tmp_path):
    head = "# edgeadapt_recording: 1\n# rate_hz: 50\ntime_s,S1,S2\n"
    assert describe_table(saved(tmp_path, head + ROWS)).channels == ("S1", "S2")
    signal = Signal(("S1", "S2"), 50, "any")
    lines = [*signal_lines(signal), header_line(signal, ["time"]).strip(), ROWS]
    exported = describe_table(saved(tmp_path, "\n".join(lines)))
    assert (exported.channels, exported.units) == (("S1", "S2"), None)
    with pytest.raises(EdgeAdaptError, match="--channels"):
        describe_table(saved(tmp_path, TIMED))


@pytest.mark.parametrize(
    ("text", "channels"),
    [
        ("A,1,2,3\nG,7,8,9\n" * 150, ["2", "3", "4"]),
        ("$ACC 1 2 3\n$ACC 1 2 3\n$ACC 1 2 3\n$GYR 7 8 9\n" * 80, ["2", "3", "4"]),
        ("kind,x,y,z\n" + "acc,1,2,3\ngyro,7,8,9\n" * 150, ["x", "y", "z"]),
    ],
    ids=["letters", "uneven", "header"],
)
def test_rows_with_different_tags_are_never_merged(tmp_path, text, channels):
    with pytest.raises(EdgeAdaptError, match="mixes several kinds"):
        describe_table(saved(tmp_path, text), channels, 50)


def test_labels_in_the_first_column_are_not_tags(tmp_path):
    text = "label,x\n" + ("walk,1\n" * 25 + "sit,2\n" * 25) * 10
    assert describe_table(saved(tmp_path, text), ["x"], 50).channels == ("x",)
