"""`edgeadapt train activity`: pre-train an activity model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgeadapt.cli.options import Channels, Rate, Ring, split_names
from edgeadapt.errors import EdgeAdaptError

if TYPE_CHECKING:
    from edgeadapt.formats.model_file import ModelFile
    from edgeadapt.training.activity.pretraining import Pretraining
    from edgeadapt.training.activity.recipe import Recipe

_LOG_LINES = 20


def train(
    files: Annotated[list[Path], typer.Argument(help="Tables, .npz files, or folders of either.")],
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    channels: Channels = None,
    label: Annotated[str | None, typer.Option(help="The column of activities, if any.")] = None,
    domain: Annotated[
        str, typer.Option(help="Columns that name the wearer or position. Default: the file.")
    ] = "",
    segment: Annotated[
        str | None, typer.Option(help="A column that changes at each break in time.")
    ] = None,
    rate: Rate = None,
    units: Annotated[
        str | None, typer.Option(help="g, m/s^2, uV, counts... With a gyroscope: g,deg/s.")
    ] = None,
    sensor: Annotated[
        str | None, typer.Option(help="imu, emg, emg_envelope or pad. Default: the recipe's.")
    ] = None,
    ring: Ring = None,
    mains: Annotated[float, typer.Option(min=45, max=65, help="Mains frequency in Hz.")] = 50,
    recipe: Annotated[
        str | None, typer.Option(help="A file or a shipped name. Default: the sensor's, or imu.")
    ] = None,
    window_rows: Annotated[int | None, typer.Option(help="Default: the recipe's.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Pre-train an activity model. Repeat an interrupted command to resume it."""
    from edgeadapt.formats.model_file import write_model
    from edgeadapt.training.activity.pretraining import Pretraining
    from edgeadapt.training.activity.processes import joined_processes
    from edgeadapt.training.activity.recordings import Layout, load_recordings

    if rate is not None and not 0 < rate <= 1e6:
        raise EdgeAdaptError("--rate must be the rows a second, from above 0 to 1,000,000.")
    if not out.parent.is_dir() or (out.exists() and out.suffix != ".safetensors"):
        raise EdgeAdaptError(
            f"Cannot write {out}. Name a .safetensors file in a folder that exists."
        )
    chosen = _recipe(recipe, sensor=sensor and sensor.casefold(), window_rows=window_rows)
    layout = Layout(
        split_names(channels), label, split_names(domain), segment, rate, units, ring, mains
    )
    recordings = load_recordings(files, layout)
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    with joined_processes() as processes:
        training = Pretraining(recordings, chosen, seed, processes)
        training.resume(checkpoint)
        if not processes.leads:
            training.run()
            return
        pool = training.pool
        typer.echo(
            f"{chosen.sensor}: {pool.half_overlapping_count:,} windows, "
            f"{pool.domain_count} domains, {pool.class_count} labels; "
            f"{processes.count} x {processes.backend.device}."
        )
        if training.steps_done:
            typer.echo(f"Resuming from step {training.steps_done:,} of {checkpoint}.")
        write_model(out, _run_showing_progress(training, checkpoint))
    checkpoint.unlink(missing_ok=True)
    typer.echo(f"Wrote {out}.")


def _recipe(name: str | None, **overrides: Any) -> "Recipe":
    from pydantic import ValidationError

    from edgeadapt.formats.settings import describe_invalid
    from edgeadapt.training.activity.recipe import Recipe, read_recipe

    given = {key: value for key, value in overrides.items() if value is not None}
    try:
        if name in (None, "default"):
            name = Recipe.model_validate(read_recipe("imu").model_dump() | given).sensor
        return Recipe.model_validate(read_recipe(str(name)).model_dump() | given)
    except ValidationError as error:
        raise EdgeAdaptError(f"{describe_invalid(error)}. Correct that option.") from None


def _run_showing_progress(training: "Pretraining", checkpoint: Path) -> "ModelFile":
    import rich.progress

    from edgeadapt.training.activity.pretraining import Progress

    with rich.progress.Progress(transient=True) as bar:
        task = bar.add_task("Training", total=training.steps, completed=training.steps_done)

        def report(progress: Progress) -> None:
            stage = "MetaSSL" if progress.stage.meta else "Pre-training"
            text = f"{stage}, step {progress.steps_done}/{progress.steps}: loss {progress.loss:.3f}"
            bar.update(task, completed=progress.steps_done, description=text)
            if progress.steps_done % max(1, progress.steps // _LOG_LINES) == 0:
                bar.console.print(text, highlight=False)

        return training.run(report, checkpoint)
