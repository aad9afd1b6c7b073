"""`edgeadapt backup` and `edgeadapt restore`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from edgeadapt.cli import options
from edgeadapt.cli.study import stored
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.messages import counted


def backup(
    out: Annotated[Path, typer.Option(help="The file to write, such as home-3.db.")],
    url: options.Url = None,
    state_dir: stored.StateDir = None,
) -> None:
    """Copy the whole store to one file while the daemon runs, and check the copy."""
    from edgeadapt.formats.atomic import replacing
    from edgeadapt.store.backup import verify
    from edgeadapt.store.database import FILE_NAME

    is_a_store = out.resolve().name.startswith(FILE_NAME) and out.exists()
    if is_a_store or stored.is_printed(out) or (out.exists() and not out.is_file()):
        raise EdgeAdaptError(f"A backup cannot replace {out}. Name a file such as home-3.db.")
    with replacing(out) as draft:
        with suppress(OSError):  # A stick formatted as FAT has no permissions.
            draft.chmod(0o600)
        with draft.open("wb") as file:
            stored.open_data(url, state_dir).backup(draft.parent).save(file)
        wearings = verify(draft)
    typer.echo(f"Wrote and checked {out}, with {counted(wearings, 'wearing')}.")


def restore(
    file: Annotated[Path, typer.Argument(help="A backup.")],
    state_dir: Annotated[Path, typer.Option(help="The folder to restore to. Stop its daemon.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Set aside a store that is already there.")
    ] = False,
) -> None:
    """Check a backup, and make it the store of a state folder."""
    from edgeadapt.store import backup

    wearings, kept = backup.restore(file, state_dir, replaces=replace)
    typer.echo(f"Restored {counted(wearings, 'wearing')} to {state_dir}.")
    if kept:
        typer.echo(f"The store that was there is now {kept}.")
    typer.echo("Any wearer who was erased after this backup is back: erase them again.")
