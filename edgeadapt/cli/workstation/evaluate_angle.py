"""`edgeadapt evaluate angle`: score a model on labelled files, or a recipe on the protocols."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgeadapt.cli import options
from edgeadapt.cli.workstation.train_angle import CONVENTION_HELP, LABEL_HELP, Convention
from edgeadapt.errors import EdgeAdaptError

if TYPE_CHECKING:
    from edgeadapt.evaluation.angle.scoring import Score

REPORT_VERSION = 1
_OWN, _NAMED = "A model on your recordings", "A recipe on the public recordings"
_COLUMNS = {
    "Error": ("error_deg", "{:.2f}°"),
    "Peak error": ("peak_error_deg", "{:.1f}°"),
    "Peak slope": ("peak_slope", "{:.2f}"),
    "Uncertainty": ("uncertainty_deg", "±{:.0f}°"),
    "Within it": ("covered", "{:.0%}"),
    "Empty": ("empty", "{:.1%}"),
}


def evaluate(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Labelled tables, one for each wearing.")
    ] = None,
    channels: options.Channels = None,
    model: Annotated[
        str, typer.Option(help="A model file, or a shipped name.", rich_help_panel=_OWN)
    ] = "elbow",
    label: Annotated[
        str, typer.Option(metavar="COLUMN", help=LABEL_HELP, rich_help_panel=_OWN)
    ] = "angle",
    convention: Annotated[
        Convention | None,
        typer.Option(case_sensitive=False, help=CONVENTION_HELP, rich_help_panel=_OWN),
    ] = None,
    rate_hz: options.Rate = None,
    flexion_range: options.Range = None,
    calibration_rows: Annotated[
        int | None,
        typer.Option(
            min=1, help="Calibrate on this many rows, and score the rest.", rich_help_panel=_OWN
        ),
    ] = None,
    protocol: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="displaced, limited or new-wearer, each also with -range or -poses; unhurried; "
            "sports; live; new-wearer-limited; or all.",
            rich_help_panel=_NAMED,
        ),
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(
            envvar="EDGEADAPT_DATA", help="The folder that holds elbow/.", rich_help_panel=_NAMED
        ),
    ] = None,
    recipe: Annotated[
        str | None,
        typer.Option(help="A recipe file, `default` or `paper`.", rich_help_panel=_NAMED),
    ] = None,
    cache: Annotated[
        Path | None,
        typer.Option(
            envvar="EDGEADAPT_FOLDS",
            exists=True,
            file_okay=False,
            help="A folder that keeps the folds' models.",
            rich_help_panel=_NAMED,
        ),
    ] = None,
    folds: Annotated[
        int | None, typer.Option(min=1, help="Only the first few folds.", rich_help_panel=_NAMED)
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32, rich_help_panel=_NAMED)] = 0,
    json_path: Annotated[
        Path | None, typer.Option("--json", help="Write every figure here.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw estimate against truth here.")] = None,
) -> None:
    """Score angles against the truth. Calibration never sees the labels."""
    if bool(files) == bool(protocol):
        raise EdgeAdaptError("Give either labelled files or --protocol.")
    _check_outputs(json_path, plot, files or [])
    names = options.split_names(channels)
    if files:
        _refuse_unused(folds=folds, recipe=recipe, seed=seed, used_with="--protocol")
        range_deg = options.parse_range(flexion_range)
        groups = {
            model: _score_files(
                files, model, names, rate_hz, label, convention, range_deg, calibration_rows
            )
        }
    else:
        _refuse_unused(
            model=model != "elbow",
            rate=rate_hz,
            range=flexion_range,
            calibration_rows=calibration_rows,
            used_with="labelled files; a protocol trains its own models",
        )
        groups = _score_protocols(
            options.split_names(protocol), data, recipe, names, folds, seed, cache
        )
    _report(groups, json_path, plot, by_recording=bool(files))


def _refuse_unused(used_with: str, **given: object) -> None:
    for name, value in given.items():
        if value:
            raise EdgeAdaptError(f"--{name.replace('_', '-')} goes with {used_with}. Leave it out.")


def _check_outputs(json_path: Path | None, plot: Path | None, files: list[Path]) -> None:
    for path in filter(None, (json_path, plot)):
        if path.is_dir() or not path.parent.is_dir() or path.resolve() in map(Path.resolve, files):
            raise EdgeAdaptError(f"Cannot write {path}. Name a new file in a folder.")
    if plot:
        from edgeadapt.evaluation.angle.plot import check_plot_path

        check_plot_path(plot)


def _score_files(
    files: list[Path],
    model_name: str,
    channels: list[str],
    rate_hz: float | None,
    label: str,
    convention: Convention | None,
    range_deg: tuple[float, float] | None,
    calibration_rows: int | None,
) -> list["Score"]:
    from edgeadapt.angle.settings import read_angle_settings
    from edgeadapt.cli.table_signal import table_signal
    from edgeadapt.evaluation.angle.scoring import score_recording
    from edgeadapt.formats.model_file import read_model
    from edgeadapt.training.angle.recordings import read_recording

    model = read_model(model_name)
    trained_with = read_angle_settings(model).label_convention
    if convention is None:
        typer.echo(f"Reading {label} as {trained_with} angles; --convention changes it.", err=True)
    scores = []
    for path in files:
        signal = table_signal(path, model, channels, rate_hz, None)
        read = read_recording(path, signal, label, convention.value if convention else trained_with)
        scores.append(
            score_recording(model, read, calibration_rows=calibration_rows, range_deg=range_deg)
        )
    return scores


def _score_protocols(
    names: list[str],
    data: Path | None,
    recipe: str | None,
    channels: list[str],
    folds: int | None,
    seed: int,
    cache: Path | None,
) -> dict[str, list["Score"]]:
    import rich.console

    from edgeadapt.evaluation.angle.folds import Bench
    from edgeadapt.evaluation.angle.protocols import PROTOCOLS
    from edgeadapt.training.angle.public_set import SIX_CHANNELS, TWO_CHANNELS
    from edgeadapt.training.angle.recipe import read_recipe

    names, channels = ([name.casefold() for name in each] for each in (names, channels))
    groups: dict[str, list[Score]] = {name: [] for name in (PROTOCOLS if "all" in names else names)}
    if not groups or groups.keys() - PROTOCOLS.keys():
        raise EdgeAdaptError(f"--protocol takes any of {', '.join(PROTOCOLS)}, or all.")
    if len(set(channels) & set(SIX_CHANNELS)) < len(channels):
        raise EdgeAdaptError(f"--channels takes any of {', '.join(SIX_CHANNELS)}, once each.")
    if data is None:
        raise EdgeAdaptError("Give --data, the folder that holds elbow/, or set EDGEADAPT_DATA.")
    chosen = read_recipe(recipe) if recipe else None
    bench = Bench(data, chosen, channels or TWO_CHANNELS, folds, seed, cache)
    with rich.console.Console(stderr=True).status("Training") as status:
        for name, scores in groups.items():
            for score in PROTOCOLS[name].run(bench):
                scores.append(score)
                status.update(f"{name}: {len(scores)} scored")
    return groups


def _report(
    groups: dict[str, list["Score"]],
    json_path: Path | None,
    plot: Path | None,
    *,
    by_recording: bool,
) -> None:
    from edgeadapt.evaluation.angle.protocols import PROTOCOLS
    from edgeadapt.evaluation.angle.scoring import summarise
    from edgeadapt.formats.atomic import replacing

    summaries = {
        name: (summarise if by_recording else PROTOCOLS[name].summarise)(scores)
        for name, scores in groups.items()
    }
    for name in [name for name, summary in summaries.items() if "error_deg" not in summary]:
        typer.echo(f"{name}: {json.dumps(summaries[name], indent=1)}")
        del groups[name]
    rows = [(name, summaries[name]) for name in groups]
    if by_recording:
        [summary] = summaries.values()
        rows = [*((each["name"], each) for each in summary["recordings"]), ("Mean", summary)]
    _print_table(rows)
    for group, scores in groups.items():
        for refusal in dict.fromkeys(filter(None, (score.refusal for score in scores))):
            names = dict.fromkeys(score.name for score in scores if score.refusal == refusal)
            typer.echo(f"{group}: {', '.join(names)}: refused, so scored as a constant. {refusal}")
    if json_path:
        with replacing(json_path) as draft:
            draft.write_text(
                json.dumps({"version": REPORT_VERSION, "results": summaries}, indent=1)
            )
    if plot:
        from edgeadapt.evaluation.angle.plot import plot_scores

        titled = [(f"{name}, {each.name}", each) for name in groups for each in groups[name]]
        plot_scores(titled, plot)


def _print_table(rows: list[tuple[str, dict[str, Any]]]) -> None:
    import rich.console
    import rich.table

    table = rich.table.Table(rich.table.Column(overflow="fold"), box=None, padding=(0, 1, 0, 0))
    for heading in _COLUMNS:
        table.add_column(heading, justify="right")
    for name, figures in rows:
        cells = (
            "" if figures.get(key) is None else form.format(figures[key])
            for key, form in _COLUMNS.values()
        )
        table.add_row(name, *cells)
    rich.console.Console(markup=False, highlight=False).print(table)
