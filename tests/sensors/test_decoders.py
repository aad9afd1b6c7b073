import struct
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeadapt.sensors.config import SensorConfig
from edgeadapt.sensors.frames.config import CHECKSUMS
from edgeadapt.sensors.link_source import decoder_for
from tests.sensors.running import ramp
from tests.support.wire_formats import ENCODERS, pad_frames

quickly = settings(max_examples=40, derandomize=True, deadline=None, database=None)
PIPED_PRESETS = ["pad", "arduino", "witmotion-serial", "witmotion-ble", "cyton"]
CONFIGS = {name: SensorConfig(name="test", preset=name, serial="any") for name in PIPED_PRESETS}
CONFIGS["myo"] = SensorConfig(name="test", preset="myo")


def decoder(**settings):
    return decoder_for(SensorConfig(name="test", ble="any", **settings))


def values(samples):
    return [list(sample.values) for sample in samples]


def frames_of(preset, count):
    rows = (ramp(count, len(CONFIGS[preset].channels)) - 720) / 8
    return ENCODERS[preset](rows), rows


def fed(preset, pieces):
    decoding = decoder_for(CONFIGS[preset])
    return [sample for piece in pieces for sample in decoding.feed(piece)], decoding.bad_frames


@pytest.mark.parametrize(
    ("preset", "wire", "expected"),
    [
        ("witmotion-serial", "5552000004000300 0000AE 5551000800F80004F609A9", [[1, -1, 0.5]]),
        (
            "witmotion-ble",
            "556135FF59FF0A08000000000000B9FC00000000 5571" + "00" * 18 + "5561",
            [[-0.099, -0.082, 1.005]],
        ),
        ("cyton", "A007 7FFFFF FFFFFF" + "00" * 24 + "C3 A0", [[187_500, -0.02235, *[0] * 6]]),
        (
            "myo",
            "01FF807F00000000 0200000000000003",
            [[1, -1, -128, 127, *[0] * 4], [2, *[0] * 6, 3]],
        ),
    ],
)
def test_frames_as_the_makers_describe_them(preset, wire, expected):
    samples, bad_frames = fed(preset, [bytes.fromhex(wire)])
    np.testing.assert_allclose(values(samples), expected, atol=5e-4)
    assert bad_frames == 0


@pytest.mark.parametrize(
    "line",
    [
        b"1.5,-2,300",
        b" 1.5  -2\t3e2 ",
        b"1.5, -2, +300,",
        b"1,5;-2;300",
        b"x:1.5,y:-2,z:300",
        b"Label 1:1.5\tLabel 2:-2\tAVG5:300",
        b"X = 1.5 Y = -2 Z = 300",
        b"ACC_Z:300 heat:21 acc_x:1.5 acc_y:-2",
        b"acc_z,acc_x,acc_y\n300,1.5,-2",
    ],
)
@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
def test_lines_as_sketches_print_them(line, ending):
    samples, bad_frames = fed("arduino", [b"\nReady!" + ending + 3 * (line + ending)])
    assert (values(samples), bad_frames) == ([[1.5, -2, 300]] * 3, 0)


@pytest.mark.parametrize(
    "line",
    [
        b"1,2",
        b"1,2,3,4",
        b"1,,3",
        b"1,nan,3",
        b"1,ovf,3",
        b"1,1e999,3",
        b"1,2_0,3",
        b"1,2.0.1,3",
        b"1,\xff2,3",
        b"1,2x,3",
        b"1,2," + b"0" * 3000,
    ],
    ids=lambda line: repr(line[:24]),
)
def test_a_damaged_line_is_counted_as_a_lost_sample(line):
    samples, bad_frames = fed("arduino", [b"\n4,5,6\n" + line + b"\n7,8,9\n"])
    assert (samples[1:], bad_frames) == ([([7, 8, 9], None, 1)], 1)


def test_a_line_joined_in_the_middle_is_dropped_on_each_connection():
    text = decoder(channels="a,b")
    assert values(text.feed(b"55,713\n755,713\n75")) == [[755, 713]]
    text.reset()
    assert values(text.feed(b"6,714\n757,715\n")) == [[757, 715]]


def test_channels_are_picked_from_the_frame_by_name():
    samples = decoder(preset="pad", channels="R6, r1").feed(pad_frames(ramp(1), 9)[0])
    assert samples == [([705, 700], 9, 0)]


@pytest.mark.parametrize(
    ("name", "check"), [("sum8", 0xDD), ("xor8", 0x31), ("crc8", 0xF4), ("crc16-ccitt", 0x29B1)]
)
def test_checksums_give_their_published_check_values(name, check):
    assert CHECKSUMS[name].compute(b"123456789") == check


def test_a_layout_with_every_part():
    layout = {
        "sync": "0xA5, 0x5A",
        "byte_order": "big",
        "fields": [
            {"names": "counter", "type": "uint16"},
            {"skip": 1},
            {"names": "a, b", "type": "float32", "scale": 2, "repeat": 2},
        ],
        "checksum": "crc16-ccitt",
        "checksum_from": 2,
        "footer": "0A",
    }

    def frame(counter, *numbers):
        body = struct.pack(">Hx4f", counter, *numbers)
        return b"\xa5\x5a" + body + CHECKSUMS["crc16-ccitt"].compute(body).to_bytes(2) + b"\n"

    binary = decoder(binary=layout, channels="a,b")
    samples = binary.feed(frame(1, 1, np.nan, 3, 4) + frame(2, 1, 2, 3, 4))
    assert samples == [([2, 4], 4, 2), ([6, 8], 5, 0)]
    assert (binary.bad_frames, binary.numbering.modulus) == (1, 2 * 65_536)


def test_a_notification_of_the_wrong_length_does_not_shift_the_next():
    samples, bad_frames = fed("myo", [bytes(15), bytes(range(16))])
    assert (samples[0], bad_frames) == ((list(range(8)), None, 2), 1)


@pytest.mark.parametrize("preset", PIPED_PRESETS)
def test_bytes_lost_inside_a_frame_never_give_a_wrong_sample(preset):
    frames, rows = frames_of(preset, 8)
    samples, bad_frames = fed(preset, [*frames[:3], frames[3][:4], frames[4][-3:], *frames[5:]])
    np.testing.assert_allclose(values(samples)[:5], rows[[0, 1, 2, 5, 6]], atol=0.012)
    assert bad_frames > 0
    assert samples[3].spoiled_before > 0


@pytest.mark.parametrize("preset", PIPED_PRESETS)
@quickly
@given(data=st.data())
def test_any_bytes_decode_the_same_however_they_are_cut(preset, data):
    frames, rows = frames_of(preset, 6)
    parts = st.one_of(
        st.binary(max_size=40),
        st.text("0123456789,;:.-e x\n", max_size=40).map(str.encode),
        st.builds(lambda frame, size: frame[:size], st.sampled_from(frames), st.integers(0, 50)),
    )
    wire = b"".join([*data.draw(st.lists(parts, max_size=12)), b"\n", *frames])
    size = data.draw(st.sampled_from([1, 2, 7, 20]))
    whole = fed(preset, [wire])
    assert fed(preset, [wire[at : at + size] for at in range(0, len(wire), size)]) == whole
    assert np.isfinite(values(whole[0])).all()
    assert any(np.allclose(row, rows[4], atol=0.012) for row in values(whole[0])[-2:])


@pytest.mark.parametrize("preset", ["arduino", "cyton", "myo"])
@pytest.mark.parametrize("filler", [b"1", b"a ", b"\xa0"])
def test_a_frame_that_never_ends_is_not_kept(preset, filler):
    decoding = decoder_for(CONFIGS[preset])
    tracemalloc.start()
    for _ in range(30):
        decoding.feed(filler * 501)
    held_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held_bytes < 8000


@pytest.mark.parametrize("scale", [[1, 10, -1], {"B": 10, "c": -1}])
def test_each_channel_may_have_its_own_scale(scale):
    text = decoder(channels="a,b,c", text={"scale": scale})
    field = {"names": "a,b,c", "type": "int8", "scale": scale}
    binary = decoder(channels="a,b,c", binary={"fields": [field]})
    assert values(text.feed(b"\n1,2,3\n")) == values(binary.feed(b"\1\2\3")) == [[1, 20, -3]]


@pytest.mark.parametrize("template", [b"%d,%d", b"(%d, %d)\0\0\0", b"x=%d y=%d", b"[%d,%d];"])
def test_each_notification_is_a_line_if_no_line_ever_ends(template):
    text, rows = decoder(channels="a,b"), ramp(9, 2).tolist()
    assert values(s for row in rows for s in text.feed(template % tuple(row))) == rows


@pytest.mark.parametrize("size", [1, 2, 3, 20])
@pytest.mark.parametrize("channels", [1, 2, 16])
def test_pieces_of_a_line_are_not_taken_for_lines(size, channels):
    rows = (ramp(9, channels) + 0.125).tolist()
    text = decoder(channels=list(range(channels)))
    wire = b"".join(b",".join(b"%g" % value for value in row) + b"\r\n" for row in rows)
    pieces = [wire[at : at + size] for at in range(0, len(wire), size)]
    assert values(sample for piece in pieces for sample in text.feed(piece)) == rows[1:]


@pytest.mark.parametrize(
    ("frame", "encode"),
    [
        ({"binary": {"fields": [{"names": "a,b,c", "type": "float32"}]}}, struct.Struct("<f").pack),
        ({}, lambda value: b"%g" % value),
    ],
)
def test_a_characteristic_for_each_channel_joined_late_and_with_a_loss(frame, encode):
    link = {"notify": ["2101", "2102", "2103"]}
    decoding = decoder_for(SensorConfig(name="test", ble=link, channels="a,b,c", **frame))
    rows = ramp(12, 3).tolist()
    sent = [(encode(value), place) for row in rows for place, value in enumerate(row)]
    del sent[25], sent[0]
    samples = [sample for part in sent for sample in decoding.feed(*part)]
    assert values(samples) == rows[1:8] + rows[9:]
    assert [sample.spoiled_before for sample in samples] == [0] * 7 + [1, 0, 0]


@pytest.mark.parametrize(
    ("settings", "sent", "advice"),
    [
        ({}, b"1,2,3,4\n", "4 values, but the config has 3 (x, y, z). Name every value"),
        ({}, b"a=1 | b=2 | c=3 | t=4\n", "4 values (a, b, c, t), but the config has 3"),
        ({}, b"a:1\nb:2\n", "2 values (a, b)"),
        ({}, b"G: 1,2,3\nA: 1,2,3\nM: 1,2,3\n", 'start with "A:", "G:", "M:". Pick one'),
        ({"text": {"tag": "B:"}}, b"G: 1,2,3\nA: 1,2,3\n", 'tag "B:". They start with "A:", "G:"'),
        ({}, b"Failed to find the chip\n", 'no readings: "Failed to find the chip"'),
        ({}, b"nan,nan,nan\n", 'no readings: "nan,nan,nan"'),
        ({}, b"1,2,3#", "no line endings"),
        (
            {"binary": {"sync": "A5", "fields": [{"names": "x,y,z", "type": "int8"}]}},
            b"1,2\n",
            "text",
        ),
        ({}, bytes(range(120, 256)), ""),
    ],
)
def test_what_is_really_wrong_is_said(settings, sent, advice):
    decoding = decoder_for(SensorConfig(name="test", serial="port", channels="x,y,z", **settings))
    assert not any(decoding.feed(chunk) for chunk in [sent] * 20)
    said = decoding.diagnose([sent] * 20)
    assert advice in said if advice else not said
