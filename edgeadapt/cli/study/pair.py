"""`edgeadapt pair`: set a kit up for a wearer, and print the QR code of their page."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import segno
import typer

from edgeadapt.cli import options
from edgeadapt.client import Client
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.atomic import replacing

_PICTURE_KINDS = (".png", ".svg", ".pdf")
_PIXELS_A_MODULE = 8


def pair(
    wearer: Annotated[str, typer.Option(help="The wearer's pseudonym.")],
    sensor: Annotated[
        str | None, typer.Option(help="Only this sensor.", show_default="all")
    ] = None,
    address: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="Where the phone finds the daemon, such as https://192.168.1.20:8751.",
            show_default="the daemon's .local name",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Also save the code to print: .png, .svg or .pdf.")
    ] = None,
    new_wearer: Annotated[
        bool, typer.Option("--new-wearer", help="The name is new, though only its case differs.")
    ] = False,
    remove: Annotated[
        bool, typer.Option("--remove", help="End the pairing, so that their code stops working.")
    ] = False,
    url: options.Url = None,
) -> None:
    """Give the sensors to a wearer, and print the QR code that opens their page on a phone."""
    client = Client(url)
    if remove:
        if sensor or address or out:
            raise EdgeAdaptError("--remove ends all of a wearer's pairing. Give it only --wearer.")
        freed = client.request("DELETE", "/v1/pairings", {"wearer": wearer})
        print(f"{wearer}'s code no longer works. New wearings of {', '.join(freed)} have no name.")
        return
    if out and out.suffix.lower() not in _PICTURE_KINDS:
        raise EdgeAdaptError(f"--out {out}: end its name in {' or '.join(_PICTURE_KINDS)}.")
    body = {"wearer": wearer, "sensor": sensor, "address": address, "new_wearer": new_wearer}
    # The file is opened first: pairing revokes the earlier code, and cannot be taken back.
    with replacing(out) if out else nullcontext() as draft:
        paired = client.request("POST", "/v1/pairings", body=body)
        code = segno.make_qr(paired["url"])
        if draft:
            draft.chmod(0o600)
            code.save(str(draft), scale=_PIXELS_A_MODULE)
    # The compact form is drawn with block characters.
    code.terminal(compact=sys.stdout.encoding.lower() == "utf-8", border=2)
    print(f"{paired['url']}\n\nPaired {', '.join(paired['sensors'])} with {paired['wearer']}.")
    print(
        "Scan the code with their phone, on the same network. Any earlier code has stopped working."
    )
    if paired["url"].startswith("https:"):
        print("If the phone warns about the certificate, choose to visit the page anyway.")
    else:
        print(
            "A phone cannot measure over plain HTTP: add `https: true` under `http:` in the config."
        )
