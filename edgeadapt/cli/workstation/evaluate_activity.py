"""`edgeadapt evaluate activity`: score a model on labelled files, or a recipe on a protocol."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgeadapt.cli import options
from edgeadapt.cli.process import limit_compute_threads
from edgeadapt.errors import EdgeAdaptError

if TYPE_CHECKING:
    from edgeadapt.evaluation.activity.runs import Plan, Result
    from edgeadapt.training.activity.recordings import Layout

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_MOST_SHOTS = 1000


def evaluate(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Labelled tables or .npz files, one a wearing.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="A model file, or a shipped name.")] = None,
    channels: options.Channels = None,
    label: Annotated[str, typer.Option(help="The column of activities.")] = "label",
    segment: Annotated[
        str | None, typer.Option(help="A column that changes at each break in time.")
    ] = None,
    rate_hz: options.Rate = None,
    units: options.Units = None,
    ring: options.Ring = None,
    mains_hz: Annotated[float, typer.Option("--mains", min=45, max=65, metavar="HZ")] = 50.0,
    settle_s: Annotated[
        float, typer.Option("--settle", min=0, max=60, help="Seconds left out after a new label.")
    ] = 0.0,
    examples: Annotated[
        Path | None,
        typer.Option(help="An earlier wearing to teach from.", show_default="each file's start"),
    ] = None,
    protocol: Annotated[
        str | None, typer.Option(help="In place of files: published protocols, or `all`.")
    ] = None,
    data: Annotated[
        Path | None, typer.Option(envvar="EDGEADAPT_DATA", help="The protocols' data folder.")
    ] = None,
    recipe: Annotated[
        str | None, typer.Option(help="To pre-train each fold.", show_default="the sensor's")
    ] = None,
    folds: Annotated[Path | None, typer.Option(help="A folder to keep the folds' models.")] = None,
    shots: Annotated[str, typer.Option(help="Example windows for each class.")] = "1,2,5,10",
    seeds: Annotated[int, typer.Option(min=1, max=100)] = 5,
    live: Annotated[bool, typer.Option(help="Also score the smoothed stream.")] = True,
    replay: Annotated[bool, typer.Option(help="Also score after the long replay.")] = True,
    meta: Annotated[bool, typer.Option(help="Give the folds their MetaSSL stages.")] = True,
    every: Annotated[int, typer.Option(min=1, help="Score every nth target of a protocol.")] = 1,
    json_path: Annotated[Path | None, typer.Option("--json", help="Write every figure.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Write the confusions, as a picture.")] = None,
) -> None:
    """Measure macro F1, beside the classical baseline, through the estimator the daemon runs."""
    if bool(files) == bool(protocol) or bool(files) != bool(model):
        raise EdgeAdaptError(
            "Give labelled files and --model, or else --protocol, which trains its own models."
        )
    _check_outputs(json_path, plot, [*(files or []), *filter(None, [examples])])
    shot_counts = _parse_shots(shots)
    limit_compute_threads()
    from edgeadapt.evaluation.activity.runs import Plan
    from edgeadapt.training.activity.recordings import Layout

    plan = Plan(shot_counts, seeds, live, replay, meta, every)
    if files and model:
        names = options.split_names(channels)
        layout = Layout(names, label, (), segment, rate_hz, units, ring, mains_hz)
        results = _on_files(files, examples, model, layout, plan, settle_s)
    else:
        results = _on_protocols(options.split_names(protocol), data, plan, recipe, folds)
    _report(results, json_path, plot)


def _on_files(
    files: Sequence[Path],
    examples: Path | None,
    model_name: str,
    layout: "Layout",
    plan: "Plan",
    settle_s: float,
) -> Iterator["Result"]:
    from dataclasses import replace

    from edgeadapt.cli.recordings.table_signal import table_signal
    from edgeadapt.evaluation.activity.runs import run_recordings
    from edgeadapt.formats.model_file import read_model
    from edgeadapt.training.activity.recordings import Recording, load_recordings

    model = read_model(model_name)
    if model.header.kind != "activity":
        raise EdgeAdaptError(f"{model.name} gives angles. Use `edgeadapt evaluate angle`.")

    def load(path: Path) -> list[Recording]:
        if path.is_dir() or path.suffix.casefold() == ".npz":
            channels = layout.channels or model.header.channel_sets[0]
            return load_recordings([path], replace(layout, channels=channels))
        signal = table_signal(path, model, layout.channels, layout.rate_hz, layout.units)
        stated = replace(
            layout, channels=signal.channels, rate_hz=signal.rate_hz, units=signal.units
        )
        return load_recordings([path], stated)

    taught = load(examples)[0] if examples else None
    for path in files:
        yield from run_recordings(model, load(path), taught, plan, settle_s)


def _on_protocols(
    names: Sequence[str], data: Path | None, plan: "Plan", recipe: str | None, folds: Path | None
) -> Iterator["Result"]:
    from tempfile import TemporaryDirectory

    from edgeadapt.evaluation.activity.protocols import PROTOCOLS
    from edgeadapt.evaluation.activity.runs import run_protocol

    wanted = ["-".join(name.casefold().replace("_", " ").split()) for name in names]
    wanted = list(PROTOCOLS if wanted == ["all"] else dict.fromkeys(wanted))
    if not wanted or not set(wanted) <= set(PROTOCOLS):
        raise EdgeAdaptError(f"--protocol must be `all`, or some of: {', '.join(PROTOCOLS)}.")
    if data is None:
        raise EdgeAdaptError("Name the folder of public recordings, with --data or EDGEADAPT_DATA.")
    if folds and not folds.is_dir():
        raise EdgeAdaptError(f"--folds: {folds} is not a folder. Make it first.")
    with TemporaryDirectory() as scratch:
        for name in wanted:
            yield from run_protocol(name, data, plan, folds or Path(scratch), recipe)


def _report(results: Iterator["Result"], json_path: Path | None, plot: Path | None) -> None:
    from rich.console import Console

    from edgeadapt.evaluation.activity import report
    from edgeadapt.formats.atomic import replacing

    finished = []
    with Console(stderr=True).status("Evaluating") as status:
        for result in results:
            finished.append(result)
            status.update(f"Evaluating {result.protocol}: {len(finished):,} trials done")
    summary = report.summarise(finished)
    Console(width=130).print(report.as_table(summary))
    for trial, refusal in {
        trial: text for row in summary["results"] for trial, text in row["refusals"].items()
    }.items():
        typer.echo(f"Refused on {trial}: {refusal}", err=True)
    if json_path:
        with replacing(json_path) as draft:
            draft.write_text(json.dumps(summary, indent=1) + "\n", encoding="utf-8")
    if plot:
        report.plot_confusions(summary, plot)


def _parse_shots(text: str) -> list[int]:
    parts = options.split_names(text)
    if not parts or not all(
        part.isdecimal() and len(part) < 5 and 1 <= int(part) <= _MOST_SHOTS for part in parts
    ):
        raise EdgeAdaptError(f"--shots takes counts from 1 to {_MOST_SHOTS:,}, such as 1,2,5,10.")
    return sorted({int(part) for part in parts})


def _check_outputs(json_path: Path | None, plot: Path | None, inputs: Sequence[Path]) -> None:
    """Before the work, which can take an hour."""
    if plot and plot.suffix.casefold() not in _PLOT_SUFFIXES:
        raise EdgeAdaptError(f"--plot must end in one of {', '.join(_PLOT_SUFFIXES)}.")
    for path in filter(None, (json_path, plot)):
        if path.is_dir() or not path.parent.is_dir() or path.resolve() in map(Path.resolve, inputs):
            raise EdgeAdaptError(f"Cannot write to {path}. Name a new file in a folder.")
