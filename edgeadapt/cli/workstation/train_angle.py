"""`edgeadapt train angle`: pre-train an angle model."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from edgeadapt.cli import options
from edgeadapt.errors import EdgeAdaptError


class Convention(StrEnum):
    INTERIOR = "interior"
    FLEXION = "flexion"


LABEL_HELP = "The column of true angles, in degrees."
CONVENTION_HELP = "What a straight arm is in that column: 180 (interior) or 0 (flexion)."


def train(
    files: Annotated[list[Path], typer.Argument(help="Tables, one for each wearing.")],
    channels: Annotated[
        str, typer.Option(metavar="A,B", help="The columns of readings, by name or number.")
    ],
    label: Annotated[str, typer.Option(metavar="COLUMN", help=LABEL_HELP)],
    convention: Annotated[Convention, typer.Option(case_sensitive=False, help=CONVENTION_HELP)],
    rate_hz: Annotated[float, typer.Option("--rate", metavar="HZ", help="Rows a second.")],
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    units: Annotated[str, typer.Option(help="Of the readings.")] = "counts",
    recipe: Annotated[str, typer.Option(help="A recipe file, `default` or `paper`.")] = "default",
    seed: Annotated[int, typer.Option(min=0, max=2**32)] = 0,
) -> None:
    """Train an angle model on recordings that hold the true angle."""
    import rich.console
    import rich.progress

    from edgeadapt.formats.model_file import write_model
    from edgeadapt.formats.table import find_columns
    from edgeadapt.tracking.samples import Signal
    from edgeadapt.training.angle.pretraining import train_model
    from edgeadapt.training.angle.recipe import read_recipe
    from edgeadapt.training.angle.recordings import read_recording, refuse_mirrored

    if out.is_dir() or not out.parent.is_dir() or out.resolve() in map(Path.resolve, files):
        raise EdgeAdaptError(f"Cannot write the model to {out}. Name a new file in a folder.")
    if not options.split_names(channels):
        raise EdgeAdaptError("--channels names no column. Give them as r1,r6.")
    chosen = read_recipe(recipe)
    if chosen.tune != "affine":
        raise EdgeAdaptError(
            f"`tune: {chosen.tune}` cannot run on a device. Use it with `edgeadapt evaluate angle`."
        )
    names = tuple(find_columns(files[0], [options.split_names(channels)]))
    signal = Signal(names, rate_hz, units)
    recordings = [read_recording(path, signal, label, convention.value) for path in files]
    refuse_mirrored(recordings, convention.value)

    with rich.progress.Progress(console=rich.console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Training")
        model = train_model(
            recordings,
            [names],
            chosen,
            seed,
            convention=convention.value,
            report=lambda stage, done, steps: bar.update(
                task, description=stage, completed=done, total=steps
            ),
        )
    write_model(out, model)
    low_deg, high_deg = model.header.settings["trained_range_deg"]
    typer.echo(
        f"Wrote {out}: from {sum(len(each.rows) for each in recordings):,} rows, with "
        f"flexion from {low_deg:.0f} to {high_deg:.0f} degrees."
    )
