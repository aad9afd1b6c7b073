"""`edgeadapt train angle`: pre-train an angle model."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from edgeadapt.cli import options
from edgeadapt.errors import EdgeAdaptError

if TYPE_CHECKING:
    from edgeadapt.training.angle.recordings import Recording

Convention = Literal["interior", "flexion"]
LABEL_HELP = "The column of true angles, in degrees."
CONVENTION_HELP = "What a straight limb is in that column: 180 (interior) or 0 (flexion)."
RECIPE_HELP = "A recipe file, or `default`, `knee`, `lstm` or `paper`."


def train(
    files: Annotated[list[Path], typer.Argument(help="Tables, one for each wearing.")],
    channels: Annotated[
        str, typer.Option(metavar="A,B", help="The columns of readings, by name or number.")
    ],
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    label: Annotated[str, typer.Option(metavar="COLUMN", help=LABEL_HELP)] = "reference_deg",
    convention: Annotated[
        Convention | None, typer.Option(case_sensitive=False, help=CONVENTION_HELP)
    ] = None,
    rate_hz: options.Rate = None,
    units: Annotated[
        str | None, typer.Option(help="Of the readings.", show_default="the file's, or counts")
    ] = None,
    joint: Annotated[str, typer.Option(help="elbow or knee.")] = "elbow",
    recipe: Annotated[
        str | None, typer.Option(help=RECIPE_HELP, show_default="the joint's")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32)] = 0,
) -> None:
    """Train an angle model on recordings that hold the true angle."""
    import rich.console
    import rich.progress

    from edgeadapt.formats.model_file import write_model
    from edgeadapt.training.angle.recipe import read_recipe, recipe_for

    check_output(out, files)
    chosen = read_recipe(recipe) if recipe else recipe_for(joint)
    if chosen.tune != "affine":
        raise EdgeAdaptError(
            f"`tune: {chosen.tune}` cannot run on a device. Use it with `edgeadapt evaluate angle`."
        )
    recordings = read_to_train(files, channels, label, convention, rate_hz, units, joint)

    from edgeadapt.training.angle.pretraining import train_model  # Loads torch: seconds.

    with rich.progress.Progress(console=rich.console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Training")
        model = train_model(
            recordings,
            [recordings[0].signal.channels],
            chosen,
            seed,
            convention=convention or "flexion",
            report=lambda stage, done, steps: bar.update(
                task, description=stage, completed=done, total=steps
            ),
        )
    write_model(out, model)
    settings = model.header.settings
    low_deg, high_deg = settings["trained_range_deg"]
    typer.echo(
        f"Wrote {out}: from {sum(len(each.rows) for each in recordings):,} rows, with "
        f"{settings['joint']} flexion from {low_deg:.0f} to {high_deg:.0f} degrees."
    )
    if falling := settings["falling_channels"]:
        typer.echo(f"Readings fall as the joint bends in {', '.join(falling)}. The model knows.")


def check_output(path: Path, inputs: list[Path]) -> None:
    if path.is_dir() or not path.parent.is_dir() or path.resolve() in map(Path.resolve, inputs):
        raise EdgeAdaptError(f"Cannot write {path}. Name a new file in a folder.")


def read_to_train(
    files: list[Path],
    channels: str | None,
    label: str,
    convention: Convention | None,
    rate_hz: float | None,
    units: str | None,
    joint: str | None,
) -> list["Recording"]:
    from edgeadapt.angle.joints import joint_named
    from edgeadapt.cli.recordings.table_signal import table_signal
    from edgeadapt.training.angle.recordings import read_recording, refuse_mirrored_labels

    recordings = []
    for path in files:
        signal = table_signal(path, None, options.split_names(channels), rate_hz, units)
        signal = replace(signal, units=signal.units or "counts", joint=joint_named(joint).name)
        recordings.append(read_recording(path, signal, label, convention))
    if len(all_units := {str(each.signal.units) for each in recordings}) > 1:
        raise EdgeAdaptError(
            f"The files are in {' and '.join(sorted(all_units))}. Train on one kind of sensor."
        )
    refuse_mirrored_labels(recordings, label, convention)
    warn_of_lag(recordings)
    return recordings


def warn_of_lag(recordings: list["Recording"]) -> None:
    from edgeadapt.training.angle.recordings import lag_warning

    for warning in filter(None, map(lag_warning, recordings)):
        typer.echo(f"Warning: {warning}", err=True)
