"""Opening a text file, whatever program saved it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from edgeadapt.errors import EdgeAdaptError

_SNIFFED_BYTES = 65_536
# Left to choose among every code page, the library misreads a lone accent in a table of numbers.
# Nearly any bytes pass as Windows-1252, so it counts only where nothing else fits.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Streams, so that a recording of any length takes the same memory."""
    try:
        with path.open("rb") as raw:
            head = raw.read(_SNIFFED_BYTES) + raw.readline(_SNIFFED_BYTES)
    except OSError as error:
        raise EdgeAdaptError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    with path.open(encoding=_encoding_of(path, head), errors="replace") as file:
        yield file


def _encoding_of(path: Path, head: bytes) -> str:
    if head.isascii() and b"\0" not in head:
        return "utf_8"
    # Imported only now: it takes 3 MB, which a daemon with a plain config would never get back.
    from charset_normalizer import from_bytes

    matches = from_bytes(head, cp_isolation=_ENCODINGS, threshold=1.0)
    match = min(matches, key=lambda each: each.encoding == "cp1252", default=None)
    if match is None:
        raise EdgeAdaptError(f"{path} is not a text file. Save it as CSV or plain text, in UTF-8.")
    return match.encoding
