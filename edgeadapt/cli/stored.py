"""What the commands that read the store share: their options, and writing the result."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated

import typer

from edgeadapt.errors import EdgeAdaptError

LARGEST_ID = 2**63 - 1
PATIENCE_S = 3600.0
"""Erasing rewrites the store, and a long report reads much of it, at an SD card's pace."""

StateDir = Annotated[
    Path | None,
    typer.Option(help="Use this state folder directly.", show_default="ask the daemon"),
]
Wearing = Annotated[
    int | None, typer.Option(min=0, max=LARGEST_ID, help="One wearing, by its number.")
]
Start = Annotated[
    str | None, typer.Option(metavar="TIME", help="A date, a date and time, or Unix seconds.")
]
End = Annotated[str | None, typer.Option(metavar="TIME", help="A bare date includes that day.")]


@contextmanager
def output(path: Path | None) -> Iterator[IO[bytes]]:
    """Standard output, or a file that appears only once it is whole."""
    from edgeadapt.formats.atomic import replacing

    if path is None or str(path) == "-":
        yield sys.stdout.buffer
        return
    if path.suffix == ".db" or path.name.endswith((".db-wal", ".db-shm")):
        raise EdgeAdaptError(f"{path} is named like a store. Choose another name for --out.")
    with replacing(path) as draft, draft.open("wb") as file:
        yield file
    typer.echo(f"Wrote {path}", err=True)
