"""`edgeadapt predict` and `edgeadapt align`: commands from one table to another."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from edgeadapt.cli import options
from edgeadapt.errors import EdgeAdaptError

if TYPE_CHECKING:
    from edgeadapt.formats.model_file import ModelFile

File = Annotated[Path, typer.Argument(help="A table with a row for each sample.")]
Out = Annotated[Path, typer.Option(help="The CSV file to write.")]


def predict(
    file: File,
    out: Out,
    more_examples: Annotated[
        list[Path] | None, typer.Argument(hidden=True, metavar="MORE EXAMPLES")
    ] = None,
    model: Annotated[str, typer.Option(help="A model file, or a shipped name.")] = "elbow",
    channels: options.Channels = None,
    rate_hz: options.Rate = None,
    units: options.Units = None,
    ring: options.Ring = None,
    mains_hz: Annotated[
        float, typer.Option("--mains", metavar="HZ", help="The hum to filter from EMG.")
    ] = 50.0,
    joint: options.Joint = None,
    calibrate_on: Annotated[
        Path | None,
        typer.Option(help="An unlabelled recording of this wearing.", show_default="FILE"),
    ] = None,
    flexion_range: options.Range = None,
    examples: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE...",
            help="Recordings with a column `reference_deg` for angles, or `label` for activities.",
        ),
    ] = None,
) -> None:
    """Calibrate, then write an angle or an activity for each row of FILE."""
    _start_quickly()
    from edgeadapt.cli.recordings import prediction
    from edgeadapt.cli.recordings.table_signal import announced
    from edgeadapt.formats.model_file import read_model
    from edgeadapt.formats.tables.recording import describe_companion, describe_table, model_columns
    from edgeadapt.offline import load_model

    examples = _all_examples(file, examples or [], more_examples or [])
    _refuse_overwriting(out, [file, calibrate_on, *examples, Path(model)])
    range_deg = options.parse_range(flexion_range)
    loaded = read_model(model)
    if loaded.header.kind == "activity" and not examples:
        raise EdgeAdaptError(f"{loaded.name} needs --examples: a recording with a `label` column.")
    if names := options.split_names(channels):
        _refuse_surplus(names, loaded)
    elif not all(loaded.header.channel_sets):
        names = model_columns(file, loaded.header)
    else:
        paths = filter(None, (file, calibrate_on, *examples))
        names = min((model_columns(each, loaded.header) for each in paths), key=len)
    table = announced(describe_table(file, names, rate_hz, units, loaded.header))
    bound = load_model(
        loaded,
        channels=names,
        rate_hz=table.rate_hz,
        units=table.units,
        ring=ring,
        mains_hz=mains_hz,
        joint=joint,
    )
    shown = []
    for path in examples:
        shown += prediction.read_examples(announced(describe_companion(path, table)), bound)
    same_wearing = describe_companion(calibrate_on, table, rate_hz, units) if calibrate_on else None
    if same_wearing and (same_wearing.rate_hz, same_wearing.units) != (
        table.rate_hz,
        table.units or same_wearing.units,
    ):
        raise EdgeAdaptError(
            f"{calibrate_on} and {file} differ in their rate or units. Both must be of one "
            "wearing; say what both hold with --rate and --units."
        )
    summary = prediction.predict_table(bound, table, out, shown, same_wearing, range_deg)
    typer.echo(summary, err=True)


def align(
    file: File,
    reference: Annotated[Path, typer.Argument(help="True angles or an IMU, recorded meanwhile.")],
    out: Out,
    channels: options.Channels = None,
    rate_hz: options.Rate = None,
    reference_rate_hz: Annotated[
        float | None, typer.Option("--reference-rate", metavar="HZ", help="That of REFERENCE.")
    ] = None,
    label: Annotated[
        str | None, typer.Option(metavar="COL", help="REFERENCE's column of angles, in degrees.")
    ] = None,
    convention: Annotated[
        Literal["interior", "flexion"] | None,
        typer.Option(help="Whether a straight limb is 180 (interior) or 0 (flexion) in --label."),
    ] = None,
    imu: Annotated[
        str | None,
        typer.Option(
            metavar="AX,AY,AZ,GX,GY,GZ",
            help="REFERENCE's columns, for an IMU on the lower segment.",
        ),
    ] = None,
    units: Annotated[str | None, typer.Option(help="Of the IMU, such as g,deg/s.")] = None,
    start_deg: Annotated[
        str | None,
        typer.Option(metavar="D", help="The flexion at the IMU's first rows.", show_default="0"),
    ] = None,
    readings: Annotated[
        Literal["rise", "fall"] | None,
        typer.Option(help="What FILE's readings do on bending, if the IMU starts in mid-range."),
    ] = None,
    joint: options.Joint = None,
) -> None:
    """Write FILE's rows with a column `reference_deg`: the true flexion, from REFERENCE.

    The two may start at different times, and their clocks may drift apart.
    """
    _start_quickly()
    import numpy as np

    from edgeadapt import offline
    from edgeadapt.cli.recordings.table_signal import announced
    from edgeadapt.formats.tables.recording import REFERENCE_COLUMN, describe_table, read_timed
    from edgeadapt.formats.tables.writing import copy_with_column

    _refuse_overwriting(out, [file, reference])
    if bool(label) == bool(imu):
        raise EdgeAdaptError("Give either --label, for a column of angles, or --imu, for an IMU.")
    if (units or start_deg or readings) if label else convention:
        raise EdgeAdaptError(
            "--convention goes with --label, and --units, --start-deg and --readings with --imu."
        )
    table = announced(describe_table(file, options.split_names(channels), rate_hz))
    names = [label] if label else options.split_names(imu)
    theirs = announced(
        describe_table(reference, names, reference_rate_hz, units, rate_option="--reference-rate")
    )
    time_s, rows = read_timed(table)
    reference_time_s, values = read_timed(theirs)
    aligned = offline.align(
        rows,
        values,
        rate_hz=table.rate_hz,
        reference_rate_hz=theirs.rate_hz,
        time_s=time_s,
        reference_time_s=reference_time_s,
        convention=convention or ("flexion" if names == [REFERENCE_COLUMN] else None),
        units=theirs.units,
        start_deg=options.parse_degrees(start_deg or "0", "--start-deg"),
        readings_rise=readings and readings == "rise",
        joint=joint,
    )
    copy_with_column(table, REFERENCE_COLUMN, aligned.flexion_deg, out)
    known_deg = aligned.flexion_deg[np.isfinite(aligned.flexion_deg)]
    typer.echo(
        f"Lag {aligned.lag_s:.3f} s (the first row of {file} is at that time in {reference}); "
        f"clock drift {aligned.drift_ppm:.0f} ppm; correlation {aligned.match:.2f}.\n"
        f"Flexion runs from {known_deg.min():z.0f} to {known_deg.max():.0f} degrees, and the "
        f"readings {'rise' if aligned.readings_rise else 'fall'} on bending.\n"
        f"Wrote {len(rows):,} rows to {out}, {len(known_deg):,} with a reference.",
        err=True,
    )


def _start_quickly() -> None:
    """More threads do not help at these sizes, and collecting garbage among imports finds none."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _all_examples(file: Path, named: list[Path], more: list[Path]) -> list[Path]:
    """In `--examples a.csv b.csv` the parser sees b.csv as an argument, so FILE must come first."""
    if not more:
        return named
    typed = [Path(each.removeprefix("--examples=")) for each in sys.argv]
    if not named or (file in typed and typed.index(file) > typed.index(named[0])):
        raise EdgeAdaptError(
            "predict takes one FILE. Put it first, and any examples after --examples."
        )
    return sorted([*named, *more], key=lambda path: typed.index(path) if path in typed else 0)


def _refuse_overwriting(out: Path, sources: Sequence[Path | None]) -> None:
    for source in filter(None, sources):
        if out.exists() and source.exists() and out.samefile(source):
            raise EdgeAdaptError(f"--out would overwrite {source}. Choose another name.")


def _refuse_surplus(names: Sequence[str], model: "ModelFile") -> None:
    typed = {name.casefold() for name in names}
    sets = [{name.casefold() for name in each} for each in model.header.channel_sets]
    read = max((each for each in sets if each <= typed), key=len, default=None)
    if read and (surplus := [name for name in names if name.casefold() not in read]):
        choices = " or ".join(",".join(each) for each in model.header.channel_sets)
        hint = " The model imu6 reads a gyroscope too." if model.name == "imu" else ""
        raise EdgeAdaptError(
            f"The model {model.name} would ignore the channels {', '.join(surplus)}: it reads "
            f"{choices}. Leave them out of --channels.{hint}"
        )
