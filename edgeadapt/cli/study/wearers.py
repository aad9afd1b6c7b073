"""`edgeadapt wearers`: list them, correct whose a wearing is, export and erase."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from edgeadapt.cli import options
from edgeadapt.cli.study import stored
from edgeadapt.cli.study.stored import open_data, when
from edgeadapt.kinds import Json
from edgeadapt.messages import counted, duration

wearers = typer.Typer(no_args_is_help=True, help="List, assign, split, export and erase.")

Number = Annotated[int, typer.Argument(min=0, max=stored.LARGEST_ID, help="The wearing's number.")]
Moment = Annotated[str | None, typer.Option(metavar="TIME", help="A date and time inside it.")]


@wearers.command("list")
def list_(url: options.Url = None, state_dir: stored.StateDir = None) -> None:
    """List the wearers."""
    rows = (
        (w["wearer"], w["wearings"], duration(w["wear_s"]), when(w["first"]), when(w["last"]))
        for w in open_data(url, state_dir).wearers()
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
    rows = (
        (
            each["id"],
            f"- ({each['likely_wearer']}?)" if each["likely_wearer"] else each["wearer"] or "-",
            each["sensor"],
            when(each["start"]) + (" (clock unset)" if each["clock"] == "unset" else ""),
            duration(each["wear_s"]),
            each["end_reason"] or "open",
        )
        for each in open_data(url, state_dir).wearings(wearer=wearer, limit=limit)
    )
    _print_table(("Wearing", "Wearer", "Sensor", "Started", "Worn", "Ended"), rows)


@wearers.command()
def assign(
    wearing: Number,
    wearer: Annotated[str, typer.Argument(help='The pseudonym, or "" for nobody.')],
    new_wearer: stored.NewWearer = False,
    url: options.Url = None,
    state_dir: stored.StateDir = None,
) -> None:
    """Give a wearing, and the examples taught in it, to a wearer."""
    done = open_data(url, state_dir).assign(wearing, wearer=wearer or None, new_wearer=new_wearer)
    typer.echo(f"Wearing {wearing} now belongs to {done['wearer'] or 'nobody'}.")


@wearers.command()
def split(
    wearing: Number,
    at: Annotated[str, typer.Option(metavar="TIME", help="When the sensor changed hands.")],
    wearer: Annotated[str | None, typer.Option(help="Who wore it from then on.")] = None,
    new_wearer: stored.NewWearer = False,
    url: options.Url = None,
    state_dir: stored.StateDir = None,
) -> None:
    """Make a new wearing of all that follows a time. An open wearing is ended."""
    done = open_data(url, state_dir).split(wearing, time=at, wearer=wearer, new_wearer=new_wearer)
    typer.echo(
        f"The rest is now wearing {done['wearings'][1]}, and belongs to {wearer or 'nobody'}."
    )


@wearers.command()
def trim(
    wearing: Number,
    start: Moment = None,
    end: Moment = None,
    url: options.Url = None,
    state_dir: stored.StateDir = None,
) -> None:
    """Move a wearing's start or end inwards. What is cut off is kept, with no wearer."""
    for number in open_data(url, state_dir).trim(wearing, start=start, end=end)["wearings"][1:]:
        typer.echo(f"What was cut off is now wearing {number}, and belongs to nobody.")


@wearers.command()
def export(
    wearer: stored.Name,
    out: Annotated[Path, typer.Option(help="The ZIP file to write.")],
    timezone: stored.Zone = None,
    url: options.Url = None,
    state_dir: stored.StateDir = None,
) -> None:
    """Write everything stored about a wearer to a ZIP file."""
    with stored.output(out) as file:
        open_data(url, state_dir).archive(wearer=wearer, timezone=timezone).save(file)


@wearers.command()
def erase(
    wearer: stored.Name,
    sensors: Annotated[
        str, typer.Option(metavar="A,B", help="Other sensors that were theirs, under no name.")
    ] = "",
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    url: options.Url = None,
    state_dir: stored.StateDir = None,
) -> None:
    """Erase a wearer for good: wearings, samples, examples, markers, plans and summaries."""
    data = open_data(url, state_dir)
    preview = data.erasure(wearer=wearer, sensors=sensors)
    typer.echo("\n".join(_what_goes(preview)))
    _warn(preview["warnings"])
    if not yes:
        typer.confirm(f"Erase all of {wearer}'s data? This cannot be undone.", abort=True)
    erased = data.erase(wearer=wearer, sensors=sensors)
    typer.echo(f"Erased {wearer}, with {counted(erased['wearings'], 'wearing')}.")
    _warn(each for each in erased["warnings"] if each not in preview["warnings"])


def _what_goes(erasure: Json) -> Iterator[str]:
    yield f"Erasing {erasure['wearer']} removes:"
    yield f"  {counted(erasure['wearings'], 'wearing')}, {duration(erasure['wear_s'])} in all"
    if sensors := ", ".join(erasure["sensors"]):
        yield f"  their samples from {sensors}, and those just before and after that have no owner"
    things = ("calibration", "example", "marker", "check", "plan")
    yield "  " + ", ".join(counted(erasure[f"{thing}s"], thing) for thing in things)
    for each in erasure["unassigned"]:
        yield (
            f"It keeps wearing {each['wearing']} ({each['sensor']}, {when(each['start'])}), which "
            "is next to theirs and has no wearer. If it is theirs, assign it and erase them."
        )
    yield "It does not reach backups or exports."


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        typer.echo(f"Warning: {warning}", err=True)


def _print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(name, overflow="fold") for name in header), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(str, row))
    Console(markup=False, emoji=False, highlight=False).print(table if table.rows else "None yet.")
