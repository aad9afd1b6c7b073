"""Telling frames that fail only their checksum from bytes that are no such frames at all."""

from collections.abc import Sequence

from edgeadapt.sensors.frames.binary import BinaryDecoder
from edgeadapt.sensors.frames.checksums import CHECKSUMS
from edgeadapt.sensors.frames.config import BinaryFrame

_FEWEST_FRAMES = 3
_LATEST_CHECKSUM_FROM = 8


def checksum_advice(frame: BinaryFrame, channels: Sequence[str], chunks: Sequence[bytes]) -> str:
    """Empty unless the checksum alone is at fault."""

    def fits(**changes: object) -> bool:
        decoder = BinaryDecoder(frame.model_copy(update=changes), channels)
        samples = sum(len(decoder.feed(chunk)) for chunk in chunks)
        frames = sum(map(len, chunks)) // frame.size
        return samples >= _FEWEST_FRAMES and decoder.bad_frames <= frames // 4 + 1

    if not frame.checksum or fits():
        return ""
    size = CHECKSUMS[frame.checksum].size
    mask = bytes(size) + (frame.footer_mask or b"\xff" * len(frame.footer))
    if not fits(checksum=None, footer=bytes(size) + frame.footer, footer_mask=mask):
        return ""
    remedies = (
        f"They fit `checksum: {name}` with `checksum_from: {start}`."
        for name, checksum in CHECKSUMS.items()
        for start in range(min(_LATEST_CHECKSUM_FROM + 1, frame.fields_end))
        if checksum.size == size and fits(checksum=name, checksum_from=start)
    )
    otherwise = "Check `checksum`, `checksum_from` and `byte_order`."
    return f"Only the frames' checksum is wrong. {next(remedies, otherwise)}"
