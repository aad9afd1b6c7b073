"""What the commands that use stored data share: reaching it, their options, and their output."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any

import typer

from edgeadapt.client import Client
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.kinds import Json

if TYPE_CHECKING:
    from edgeadapt.study.local import LocalData

LARGEST_ID = 2**63 - 1
PATIENCE_S = 3600.0
"""Erasing rewrites the store, and a backup reads all of it, at an SD card's pace."""

StateDir = Annotated[
    Path | None,
    typer.Option(help="Use this state folder or backup directly.", show_default="ask the daemon"),
]
Wearing = Annotated[
    int | None, typer.Option(min=0, max=LARGEST_ID, help="One wearing, by its number.")
]
Name = Annotated[str, typer.Argument(help="The wearer's pseudonym.")]
NewWearer = Annotated[
    bool,
    typer.Option("--new-wearer", help="Confirm a name that differs from a known one only in case."),
]
Start = Annotated[
    str | None, typer.Option(metavar="TIME", help="A date, a date and time, or Unix seconds.")
]
End = Annotated[str | None, typer.Option(metavar="TIME", help="A bare date includes that day.")]
At = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="A date and time, or Unix seconds.", show_default="now"),
]
Zone = Annotated[
    str | None,
    typer.Option(help="Whose days and times to use, such as Europe/London.", show_default="local"),
]


def open_data(url: str | None, state_dir: Path | None, *others: Path) -> "LocalData | RemoteData":
    if state_dir is None:
        return RemoteData(Client(url, timeout_s=PATIENCE_S))
    from edgeadapt.study.local import LocalData  # NumPy would slow a command that only asks.

    return LocalData(state_dir, others)


@dataclass(frozen=True, slots=True)
class RemoteDownload:
    client: Client
    path: str
    parameters: Json
    warnings: tuple[str, ...] = ()

    def save(self, file: IO[bytes]) -> None:
        self.client.download(self.path, self.parameters, file)


class RemoteData:
    """`LocalData`'s methods, answered by a running daemon."""

    def __init__(self, client: Client) -> None:
        self._client, self._ask = client, client.request

    def wearers(self) -> list[Json]:
        return self._ask("GET", "/v1/wearers")

    def wearings(self, **chosen: Any) -> list[Json]:
        return self._ask("GET", "/v1/wearings", chosen)

    def assign(self, wearing: int, **body: Any) -> Json:
        return self._ask("PUT", f"/v1/wearings/{wearing}/wearer", body=body)

    def split(self, wearing: int, **body: Any) -> Json:
        return self._ask("POST", f"/v1/wearings/{wearing}/split", body=body)

    def trim(self, wearing: int, **body: Any) -> Json:
        return self._ask("POST", f"/v1/wearings/{wearing}/trim", body=body)

    def erasure(self, **chosen: Any) -> Json:
        return self._ask("GET", "/v1/wearers/erasure", chosen)

    def erase(self, **chosen: Any) -> Json:
        return self._ask("DELETE", "/v1/wearers", chosen)

    def mark(self, **body: Any) -> Json:
        return self._ask("POST", "/v1/markers", body=body)

    def check(self, **body: Any) -> Json:
        return self._ask("POST", "/v1/checks", body=body)

    def remove_check(self, number: int) -> None:
        self._ask("DELETE", f"/v1/checks/{number}")

    def plan(self, wearer: str) -> Json | None:
        return self._ask("GET", "/v1/plan", {"wearer": wearer})

    def set_plan(self, wearer: str, **body: Any) -> Json:
        return self._ask("PUT", "/v1/plan", {"wearer": wearer}, body)

    def end_plan(self, wearer: str) -> None:
        self._ask("DELETE", "/v1/plan", {"wearer": wearer})

    def report(self, **chosen: Any) -> RemoteDownload:
        return RemoteDownload(self._client, "/v1/report", chosen)

    def export(self, **chosen: Any) -> RemoteDownload:
        return RemoteDownload(self._client, "/v1/export", chosen)

    def archive(self, **chosen: Any) -> RemoteDownload:
        return RemoteDownload(self._client, "/v1/wearers/export", chosen)

    def backup(self, scratch_dir: Path) -> RemoteDownload:
        """The daemon makes its copy in its own folder."""
        return RemoteDownload(self._client, "/v1/backup", {})


def is_printed(path: Path | None) -> bool:
    return path is None or str(path) == "-"


@contextmanager
def output(path: Path | None) -> Iterator[IO[bytes]]:
    """Standard output, or a file that appears only once it is whole."""
    from edgeadapt.formats.atomic import replacing

    if path is None or is_printed(path):
        yield sys.stdout.buffer
        return
    if path.suffix == ".db" or path.name.endswith((".db-wal", ".db-shm")):
        raise EdgeAdaptError(f"{path} is named like a store. Choose another name for --out.")
    with replacing(path) as draft, draft.open("wb") as file:
        yield file
    typer.echo(f"Wrote {path}", err=True)


def when(unix_s: float | None, pattern: str = "%Y-%m-%d %H:%M") -> str:
    return "-" if unix_s is None else time.strftime(pattern, time.localtime(unix_s))
