"""`edgeadapt predict`: estimates for each row of a recording."""

from pathlib import Path
from typing import Annotated

import typer

from edgeadapt.cli import options
from edgeadapt.cli.process import limit_compute_threads
from edgeadapt.errors import EdgeAdaptError


def predict(
    file: Annotated[Path, typer.Argument(help="A table with a row for each sample.")],
    out: Annotated[Path, typer.Option(help="The CSV file to write.")],
    model: Annotated[str, typer.Option(help="A model file, or a shipped name.")] = "elbow",
    channels: options.Channels = None,
    rate_hz: options.Rate = None,
    units: options.Units = None,
    ring: options.Ring = False,
    mains_hz: Annotated[
        float, typer.Option("--mains", metavar="HZ", help="The hum to filter from EMG.")
    ] = 50.0,
    calibrate_on: Annotated[
        Path | None,
        typer.Option(help="An unlabelled recording of this wearing.", show_default="FILE"),
    ] = None,
    flexion_range: options.Range = None,
    examples: Annotated[
        Path | None, typer.Option(help="For activities: a recording with a `label` column.")
    ] = None,
) -> None:
    """Calibrate without labels, then write an angle or an activity for each row of FILE."""
    limit_compute_threads()
    from edgeadapt.cli import prediction
    from edgeadapt.cli.table_signal import table_signal
    from edgeadapt.formats.model_file import read_model
    from edgeadapt.formats.table_contents import model_columns, own_signal
    from edgeadapt.offline import load_model

    for source in filter(None, (file, calibrate_on, examples, Path(model))):
        if out.exists() and source.exists() and out.samefile(source):
            raise EdgeAdaptError(f"--out would overwrite {source}. Choose another name.")
    range_deg = options.parse_range(flexion_range)
    loaded = read_model(model)
    if (loaded.header.kind == "activity") != (examples is not None):
        raise EdgeAdaptError(
            f"--examples is for activity models, and {loaded.name} gives angles. Leave it out."
            if examples
            else f"{loaded.name} needs --examples: a recording with a `label` column."
        )
    names = options.split_names(channels)
    if calibrate_on and not names:
        names = min((model_columns(each, loaded.header) for each in (file, calibrate_on)), key=len)
    signal = table_signal(file, loaded, names, rate_hz, units)
    if calibrate_on and rate_hz is None:
        its_hz = own_signal(calibrate_on, signal.channels, signal.rate_hz).get("rate_hz")
        if its_hz not in (None, signal.rate_hz):
            raise EdgeAdaptError(
                f"{calibrate_on} is at {its_hz:g} Hz, but {file} is read as {signal.rate_hz:g} Hz. "
                "Both must be of one wearing; give their rate with --rate."
            )
    shown = (
        prediction.read_examples(examples, signal, is_rate_given=rate_hz is not None)
        if examples
        else []
    )
    bound = load_model(
        loaded,
        channels=signal.channels,
        rate_hz=signal.rate_hz,
        units=signal.units,
        ring=ring,
        mains_hz=mains_hz,
    )
    calibrated = prediction.calibrate_on_table(bound, calibrate_on or file, range_deg, shown)
    typer.echo(calibrated.calibration.verdict, err=True)
    typer.echo(prediction.predict_table(calibrated, file, signal, out), err=True)
