"""`edgeadapt wearers`: list, assign, export and erase."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgeadapt.cli import options, stored
from edgeadapt.errors import EdgeAdaptError

if TYPE_CHECKING:
    from edgeadapt.client import Client

wearers = typer.Typer(no_args_is_help=True, help="List, assign, export and erase wearers.")

Name = Annotated[str, typer.Argument(help="The wearer's pseudonym.")]


@wearers.command("list")
def list_(url: options.Url = None, state_dir: stored.StateDir = None) -> None:
    """List the wearers."""
    if state_dir is None:
        wearers = _client(url).request("GET", "/v1/wearers")
    else:
        from edgeadapt.store.database import reading
        from edgeadapt.study.listing import list_wearers

        with reading(state_dir) as db:
            wearers = [asdict(each) for each in list_wearers(db)]
    rows = (
        (w["wearer"], w["wearings"], _hours(w["wear_s"]), _when(w["first"]), _when(w["last"]))
        for w in wearers
    )
    _print_table(("Wearer", "Wearings", "Worn", "First", "Last"), rows)


@wearers.command()
def wearings(
    wearer: options.Wearer = None,
    limit: Annotated[int, typer.Option(min=1, max=200, help="How many of the latest.")] = 20,
    url: options.Url = None,
    state_dir: stored.StateDir = None,
) -> None:
    """List the latest wearings, with their numbers."""
    if state_dir is None:
        found = _client(url).request("GET", "/v1/wearings", {"wearer": wearer, "limit": limit})
    else:
        from edgeadapt.store.database import reading
        from edgeadapt.store.selection import Selection
        from edgeadapt.study.listing import list_wearings

        with reading(state_dir) as db:
            found = [asdict(each) for each in list_wearings(db, Selection(wearer=wearer), limit)]
    rows = (
        (
            *(each["id"], each["wearer"] or "-", each["sensor"]),
            _when(each["start"]) + (" (clock unset)" if each["clock"] == "unset" else ""),
            *(_hours(each["wear_s"]), each["end_reason"] or "open"),
        )
        for each in found
    )
    _print_table(("Wearing", "Wearer", "Sensor", "Started", "Worn", "Ended"), rows)


@wearers.command()
def assign(
    wearing: Annotated[int, typer.Argument(min=0, max=stored.LARGEST_ID, help="Its number.")],
    wearer: Annotated[str, typer.Argument(help='The pseudonym, or "" for nobody.')],
    url: options.Url = None,
    state_dir: stored.StateDir = None,
) -> None:
    """Give a wearing, and the examples taught in it, to a wearer."""
    if state_dir is None:
        _client(url).request(
            "PUT", f"/v1/wearings/{wearing}/wearer", body={"wearer": wearer or None}
        )
    else:
        from edgeadapt.store.database import editing
        from edgeadapt.store.ownership import assign_wearer

        with editing(state_dir) as db:
            assign_wearer(db, wearing, _checked(wearer) if wearer else None)
    typer.echo(f"Wearing {wearing} now belongs to {wearer.strip() or 'nobody'}.")


@wearers.command()
def export(
    wearer: Name,
    out: Annotated[Path, typer.Option(help="The ZIP file to write.")],
    url: options.Url = None,
    state_dir: stored.StateDir = None,
) -> None:
    """Write everything stored about a wearer to a ZIP file."""
    with stored.output(out) as file:
        if state_dir is None:
            _client(url).download("/v1/wearers/export", {"wearer": wearer}, file)
        else:
            from edgeadapt.study.archive import export_wearer

            file.writelines(export_wearer(state_dir, wearer))


@wearers.command()
def erase(
    wearer: Name,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    url: options.Url = None,
    state_dir: stored.StateDir = None,
) -> None:
    """Erase a wearer for good: wearings, samples, examples, markers and summaries."""
    if not yes:
        typer.confirm(f"Erase all of {wearer}'s data? This cannot be undone.", abort=True)
    if state_dir is None:
        erased = _client(url).request("DELETE", "/v1/wearers", {"wearer": wearer})
    else:
        from edgeadapt.store.database import editing
        from edgeadapt.store.erasure import Eraser

        with editing(state_dir) as db:
            erased = asdict(Eraser(db, state_dir, wearer).erase())
    count = erased["wearings"]
    typer.echo(f"Erased {wearer}, with {count} wearing{'s' * (count != 1)}.")
    for warning in erased["warnings"]:
        typer.echo(f"Warning: {warning}", err=True)


def _client(url: str | None) -> "Client":
    from edgeadapt.client import Client

    return Client(url, timeout_s=stored.PATIENCE_S)


def _checked(wearer: str) -> str:
    """By the rule that the daemon applies."""
    from pydantic import TypeAdapter, ValidationError

    from edgeadapt.api.schemas import Wearer

    try:
        return TypeAdapter(Wearer).validate_python(wearer)
    except ValidationError:
        raise EdgeAdaptError("A pseudonym is one line of 1 to 64 characters.") from None


def _when(unix_s: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(unix_s))


def _hours(seconds: float) -> str:
    return "{}:{:02} h".format(*divmod(round(seconds / 60), 60))


def _print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(name, overflow="fold") for name in header), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(str, row))
    Console(markup=False, emoji=False, highlight=False).print(table if table.rows else "None yet.")
