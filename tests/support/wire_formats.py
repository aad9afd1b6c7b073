"""Rows as each board sends them: a list of frames, written from the makers' descriptions.

Counters wrap at 256, so a list that is to be repeated should be a multiple of that long.
"""

import struct

CYTON_MICROVOLTS = 4.5e6 / 24 / (2**23 - 1)
CYTON_BANNER = b"OpenBCI V3 8-16 channel\nADS1299 Device ID: 0x3E\nFirmware: v3.1.2\n$$$"


def pad_frames(rows, first_counter=0):
    return [_line([(first_counter + index) % 256, *row]) for index, row in enumerate(rows)]


def text_frames(rows, labels=()):
    """Arduino's `println`. The daemon drops a link's first line, so a blank one leads."""
    lines = [_line(row, labels) for row in rows]
    return [b"\r\n" + lines[0], *lines[1:]]


def witmotion_serial_frames(rows_g):
    """Each is an acceleration frame and a rotation frame."""
    return [
        _with_sum(b"\x55\x51" + _witmotion_counts(row) + struct.pack("<h", 2550))
        + _with_sum(b"\x55\x52" + bytes(8))
        for row in rows_g
    ]


def witmotion_ble_frames(rows_g):
    return [b"\x55\x61" + _witmotion_counts(row) + bytes(12) for row in rows_g]


def cyton_frames(rows_uv):
    return [
        bytes([0xA0, index % 256])
        + b"".join(round(uv / CYTON_MICROVOLTS).to_bytes(3, "big", signed=True) for uv in row)
        + bytes(6)
        + b"\xc0"
        for index, row in enumerate(rows_uv)
    ]


def myo_frames(rows):
    """Two rows to a frame, so frames go at half the sample rate, each in its own notification."""
    return [
        struct.pack("16b", *map(int, first), *map(int, second))
        for first, second in zip(rows[::2], rows[1::2], strict=False)
    ]


ENCODERS = {
    "pad": pad_frames,
    "nordic-uart": text_frames,
    "hm10": text_frames,
    "arduino": text_frames,
    "witmotion-serial": witmotion_serial_frames,
    "witmotion-ble": witmotion_ble_frames,
    "cyton": cyton_frames,
    "myo": myo_frames,
}


def _line(values, labels=()):
    parts = [repr(float(value)).removesuffix(".0") for value in values]
    if labels:
        parts = [f"{label}:{part}" for label, part in zip(labels, parts, strict=True)]
    return ",".join(parts).encode() + b"\r\n"


def _witmotion_counts(row_g):
    return struct.pack("<3h", *(max(-32768, min(32767, round(g * 2048))) for g in row_g))


def _with_sum(frame):
    return frame + bytes([sum(frame) % 256])
