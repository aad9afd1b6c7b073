"""How a sensor's bytes are laid out: lines of text, or binary frames with their checksums."""

import struct
from binascii import crc_hqx
from collections.abc import Callable, Sequence
from functools import reduce
from operator import xor
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from edgeadapt.formats.settings import Settings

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


COUNTER = "counter"
CLOCKS_HZ = {"millis": 1e3, "micros": 1e6}
MAX_VALUES = 64
MAX_FRAME_BYTES = 1024

FieldType = Literal[
    "int8", "uint8", "int16", "uint16", "int24", "uint24", "int32", "uint32", "float32"
]
STRUCT_CODES: dict[FieldType, str] = {
    "int8": "b",
    "uint8": "B",
    "int16": "h",
    "uint16": "H",
    "int24": "3s",
    "uint24": "3s",
    "int32": "i",
    "uint32": "I",
    "float32": "f",
}


def _from_hex(given: Any) -> bytes:
    if isinstance(given, bytes):
        return given
    # YAML reads both 55 and 0x55 as numbers, and what was meant cannot be told afterwards.
    try:
        return bytes.fromhex(given.lower().replace("0x", "").replace(",", " "))
    except (AttributeError, ValueError):
        raise ValueError('write bytes as pairs of hex digits, in quotes, such as "A5 5A"') from None


def _split_names(given: Any) -> Any:
    if isinstance(given, str):
        given = given.split(",")
    if not isinstance(given, list | tuple):
        return given
    return [str(name).strip() if type(name) in (str, int) else name for name in given]


def _casefolded(given: Any) -> Any:
    return given.strip().casefold() if isinstance(given, str) else given


Scale = float | list[float] | dict[str, float]
HexBytes = Annotated[bytes, BeforeValidator(_from_hex)]
AnyCase = BeforeValidator(_casefolded)
Names = Annotated[
    list[Annotated[str, Field(min_length=1, max_length=4096)]],
    Field(max_length=MAX_VALUES),
    BeforeValidator(_split_names),
]


def places_of(name: str, names: Sequence[str]) -> list[int]:
    return [place for place, each in enumerate(names) if each.casefold() == name.casefold()]


def numbering_place(columns: Sequence[str]) -> int | None:
    """Of the column that counts the samples, or else of the board's own clock."""
    return next(
        (place for name in (COUNTER, *CLOCKS_HZ) for place in places_of(name, columns)), None
    )


class _Scaled(Settings):
    scale: Scale = 1.0
    """One for all, a list, or a mapping from some of the names."""

    def scales(self, names: Sequence[str]) -> list[float]:
        scale = self.scale
        if isinstance(scale, dict):
            if unknown := [name for name in scale if not places_of(name, names)]:
                raise ValueError(f"`scale` names {unknown[0]}; choose from {', '.join(names)}")
            by_name = {name.casefold(): factor for name, factor in scale.items()}
            return [by_name.get(name.casefold(), 1.0) for name in names]
        if isinstance(scale, list) and len(scale) != len(names):
            raise ValueError(f"give one `scale`, or one for each of {', '.join(names)}")
        return scale if isinstance(scale, list) else [scale] * len(names)


class TextFrame(_Scaled):
    tag: str | None = Field(default=None, min_length=1, max_length=64)
    """Only lines that start so are read."""
    columns: Names = Field(default_factory=list)
    """Every value of a sample, in order. By default, the channels."""
    counter_wraps_at: int = Field(default=256, ge=2)


class BinaryField(_Scaled):
    """A run of values of one type, or of bytes to pass over."""

    names: Names = Field(default_factory=list)
    type: Annotated[FieldType | None, AnyCase] = None
    repeat: int = Field(default=1, ge=1, le=MAX_FRAME_BYTES)
    """How many samples of these channels follow one another."""
    skip: int = Field(default=0, ge=0, le=MAX_FRAME_BYTES)

    @model_validator(mode="after")
    def _is_values_or_skip(self) -> Self:
        if not bool(self.names) == bool(self.type) != bool(self.skip):
            raise ValueError("give either `names` and `type`, or `skip` with a number of bytes")
        scales = self.scales(self.names)
        if any(self.type == "float32" or scales[at] != 1 for at in places_of(COUNTER, self.names)):
            raise ValueError("the counter must be a whole number, with no scale")
        return self

    @property
    def struct_codes(self) -> str:
        if self.type is None:
            return f"{self.skip}x"
        return STRUCT_CODES[self.type] * len(self.names) * self.repeat


class BinaryFrame(Settings):
    """Sync bytes, fields, checksum and footer, in that order. All but the fields are optional."""

    sync: HexBytes = b""
    other_syncs: list[HexBytes] = Field(default_factory=list, max_length=32)
    """Of frames with the same length and checks, which carry something else."""
    byte_order: Annotated[Literal["little", "big"], AnyCase] = "little"
    fields: list[BinaryField] = Field(min_length=1, max_length=MAX_VALUES)
    checksum: Annotated[ChecksumName | None, AnyCase] = None
    checksum_from: int = Field(default=0, ge=0)
    """The offset of the first byte that the checksum covers."""
    footer: HexBytes = b""
    footer_mask: HexBytes = b""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.size > MAX_FRAME_BYTES:
            raise ValueError(f"a frame may hold {MAX_FRAME_BYTES} bytes, not {self.size}")
        if any(not other or len(other) != len(self.sync) for other in self.other_syncs):
            raise ValueError("each of `other_syncs` must be as long as `sync`")
        if self.footer_mask and len(self.footer_mask) != len(self.footer):
            raise ValueError("`footer_mask` must be as long as `footer`")
        if self.checksum_from >= self.fields_end:
            raise ValueError(f"`checksum_from` must be under {self.fields_end}, the fields' end")
        if len(places_of(COUNTER, self.columns)) > 1:
            raise ValueError("a frame may hold one counter")
        return self

    @property
    def columns(self) -> list[str]:
        return [name for field in self.fields for name in field.names * field.repeat]

    @property
    def struct_format(self) -> str:
        order = "<" if self.byte_order == "little" else ">"
        return f"{order}{len(self.sync)}x" + "".join(field.struct_codes for field in self.fields)

    @property
    def fields_end(self) -> int:
        return struct.calcsize(self.struct_format)

    @property
    def size(self) -> int:
        checksum_size = CHECKSUMS[self.checksum].size if self.checksum else 0
        return self.fields_end + checksum_size + len(self.footer)
