"""Writing a file so that a failure leaves what was there before."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edgeadapt.errors import EdgeAdaptError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` if the block succeeds."""
    if path.exists() and not path.is_file() and not path.is_dir():
        yield path  # A pipe or a device, such as /dev/stdout, must not be renamed over.
        return
    target = path.resolve()
    draft = target.with_name(f".{target.stem}.{os.getpid()}{target.suffix}")
    try:
        draft.touch()
        try:
            if target.exists():
                draft.chmod(target.stat().st_mode & 0o777)
            yield draft
            with draft.open("rb") as written:
                os.fsync(written.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise EdgeAdaptError(
            f"Cannot write {path}: {error.strerror or error}. Choose another place, or free space."
        ) from None
