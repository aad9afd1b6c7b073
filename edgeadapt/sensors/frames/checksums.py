"""The checksums that a binary frame may end with."""

from binascii import crc_hqx
from collections.abc import Callable
from functools import reduce
from operator import xor
from typing import Literal, NamedTuple

ChecksumName = Literal["sum8", "xor8", "crc8", "crc16-ccitt"]


class Checksum(NamedTuple):
    size: int
    compute: Callable[[bytes], int]


def _crc8_of_byte(remainder: int) -> int:
    for _ in range(8):
        remainder = (remainder << 1 ^ (0x07 if remainder & 0x80 else 0)) & 0xFF
    return remainder


_CRC8_TABLE = bytes(map(_crc8_of_byte, range(256)))


def _crc8(data: bytes) -> int:
    remainder = 0
    for byte in data:
        remainder = _CRC8_TABLE[remainder ^ byte]
    return remainder


CHECKSUMS: dict[ChecksumName, Checksum] = {
    "sum8": Checksum(1, lambda data: sum(data) & 0xFF),
    "xor8": Checksum(1, lambda data: reduce(xor, data)),
    "crc8": Checksum(1, _crc8),
    "crc16-ccitt": Checksum(2, lambda data: crc_hqx(data, 0xFFFF)),
}
