"""Opening a text file, whatever program saved it."""

import math
from pathlib import Path
from typing import TextIO

from edgeadapt.errors import EdgeAdaptError


def open_text(path: Path) -> TextIO:
    """The encoding is one that fits every byte of the file, so no character is ever replaced."""
    import charset_normalizer  # It takes 3 MB, which a daemon that reads no table is spared.

    try:
        # With no sample of text to judge by its look, the first encoding that fits is taken.
        # Judged by its look, a table of numbers with a few accents can be misread.
        match = charset_normalizer.from_path(
            path,
            cp_isolation=["utf_8", "utf_16", "cp1252"],
            preemptive_behaviour=False,
            steps=1,
            chunk_size=0,
            threshold=math.inf,
        ).best()
    except OSError as error:
        raise EdgeAdaptError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if match is None:
        raise EdgeAdaptError(f"{path} is not a text file. Save it as CSV or plain text, in UTF-8.")
    return path.open(encoding=match.encoding)
