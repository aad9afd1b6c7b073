"""Options that several commands share, and the parsing of their values."""

from typing import Annotated

import typer

from edgeadapt.errors import EdgeAdaptError

Url = Annotated[
    str | None,
    typer.Option(
        envvar="EDGEADAPT_URL",
        show_default="http://127.0.0.1:8750",
        help="The daemon's address. Its token, if it has one, goes in EDGEADAPT_TOKEN.",
    ),
]
Sensor = Annotated[str | None, typer.Option(help="Which sensor, if there are several.")]
Wearer = Annotated[str | None, typer.Option(help="The wearer's pseudonym.")]
Channels = Annotated[
    str | None,
    typer.Option(metavar="A,B", help="The columns to read, by name or by number from 1."),
]
Rate = Annotated[float | None, typer.Option("--rate", metavar="HZ", help="Samples a second.")]
Units = Annotated[
    str | None,
    typer.Option(help="Of the readings, such as g, m/s^2 or uV.", show_default="the model's"),
]
Ring = Annotated[
    bool | None,
    typer.Option(
        "--ring/--no-ring",
        help="Whether the electrodes form a ring round the limb.",
        show_default="found from the readings",
    ),
]
Joint = Annotated[
    str | None, typer.Option(metavar="elbow|knee", help="The joint.", show_default="elbow")
]
Range = Annotated[
    str | None,
    typer.Option(
        "--range",
        metavar="LOW:HIGH",
        help="The flexion, in degrees, that the calibration's bends span; 0 is straight.",
    ),
]


def split_names(text: str | None) -> list[str]:
    return [name.strip() for name in (text or "").split(",") if name.strip()]


def parse_degrees(text: str, option: str) -> float:
    from edgeadapt.formats.cells import typed_number

    try:
        return typed_number(text.strip().removesuffix("°"))
    except ValueError:
        raise EdgeAdaptError(f"{option}: {text!r} is not a number of degrees.") from None


def parse_range(text: str | None, option: str = "--range") -> tuple[float, float] | None:
    if text is None:
        return None
    if text.count(":") != 1:
        raise EdgeAdaptError(f"{option} must be LOW:HIGH in degrees, such as 10:95, not {text!r}.")
    low_deg, high_deg = (parse_degrees(part, option) for part in text.split(":"))
    if low_deg >= high_deg:
        raise EdgeAdaptError(
            f"{option} {text}: put the smaller flexion first; 0 is a straight limb."
        )
    return low_deg, high_deg
