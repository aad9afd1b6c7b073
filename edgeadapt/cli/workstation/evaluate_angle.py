"""`edgeadapt evaluate angle`: score a model on labelled files, or a recipe on held-out ones."""

import re
from collections.abc import Iterable
from dataclasses import replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgeadapt.cli import options
from edgeadapt.cli.workstation.train_angle import (
    CONVENTION_HELP,
    LABEL_HELP,
    RECIPE_HELP,
    Convention,
    check_output,
    read_to_train,
    warn_of_lag,
)
from edgeadapt.errors import EdgeAdaptError

if TYPE_CHECKING:
    from edgeadapt.evaluation.angle.folds import Bench
    from edgeadapt.formats.model_file import ModelFile
    from edgeadapt.tracking.estimator import Example
    from edgeadapt.training.angle.recordings import Recording

_FILES, _RETRAINED = "Your recordings", "Retraining a recipe for each fold"


class HoldOut(StrEnum):
    FOLDER = "folder"
    PREFIX = "prefix"
    FILE = "file"

    def wearer_of(self, path: Path) -> str:
        if self is HoldOut.PREFIX:
            return re.split(r"[-_ .]", path.name)[0].casefold()
        return str(path.resolve().parent if self is HoldOut.FOLDER else path.resolve())


def _option(panel: str, help: str, *names: str, **others: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, **others)


def evaluate(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Labelled tables, one for each wearing.")
    ] = None,
    channels: options.Channels = None,
    model: Annotated[
        str | None, _option(_FILES, "A model file, or a shipped name.", show_default="elbow")
    ] = None,
    label: Annotated[
        str | None, _option(_FILES, LABEL_HELP, show_default="reference_deg, or angle")
    ] = None,
    convention: Annotated[
        Convention | None, _option(_FILES, CONVENTION_HELP, case_sensitive=False)
    ] = None,
    joint: Annotated[
        str | None, _option(_FILES, "elbow or knee.", show_default="the model's")
    ] = None,
    rate_hz: options.Rate = None,
    flexion_range: options.Range = None,
    calibration_rows: Annotated[
        int | None, _option(_FILES, "Calibrate on this many rows, and score the rest.", min=1)
    ] = None,
    examples: Annotated[
        list[Path] | None,
        _option(_FILES, "A labelled table that teaches the model. Repeat it for more."),
    ] = None,
    hold_out: Annotated[
        HoldOut | None,
        _option(
            _RETRAINED,
            "Score each wearer of your files with a model trained on the others. A wearer is a "
            "folder, a prefix of file names (ann_1.csv, ann_2.csv), or a single file.",
            case_sensitive=False,
        ),
    ] = None,
    protocol: Annotated[
        str | None,
        _option(
            _RETRAINED,
            "On the public recordings: displaced, limited, sports, live, new-wearer, measured, "
            "remembered, knee and others, or all.",
            metavar="A,B",
        ),
    ] = None,
    data: Annotated[
        Path | None,
        _option(_RETRAINED, "The folder that holds elbow/ and knee/.", envvar="EDGEADAPT_DATA"),
    ] = None,
    recipe: Annotated[
        str | None, _option(_RETRAINED, RECIPE_HELP, show_default="the joint's")
    ] = None,
    folds: Annotated[int | None, _option(_RETRAINED, "Only the first few folds.", min=1)] = None,
    seed: Annotated[int, _option(_RETRAINED, "Of training.", min=0, max=2**32)] = 0,
    cache: Annotated[
        Path | None,
        _option(
            _RETRAINED,
            "A folder that keeps the folds' models for later runs.",
            envvar="EDGEADAPT_FOLDS",
            exists=True,
            file_okay=False,
        ),
    ] = None,
    json_path: Annotated[
        Path | None, typer.Option("--json", help="Write every figure here.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw estimate against truth here.")] = None,
) -> None:
    """Score angles against the truth. Calibration never sees the labels that are scored."""
    from edgeadapt.evaluation.angle import report
    from edgeadapt.evaluation.angle.folds import Bench, without_each_wearer
    from edgeadapt.evaluation.angle.scoring import (
        estimate_as_served,
        examples_for,
        score_recording,
        summarise,
    )
    from edgeadapt.formats.model_file import read_model
    from edgeadapt.training.angle.recipe import read_recipe

    if bool(files) == bool(protocol):
        raise EdgeAdaptError("Give either labelled files or --protocol.")
    for path in filter(None, (json_path, plot)):
        check_output(path, [*(files or ()), *(examples or ())])
    if plot:
        report.check_plot_path(plot)
    bench = Bench(
        data or Path(),
        read_recipe(recipe) if recipe else None,
        max_folds=folds,
        seed=seed,
        cache=cache,
    )
    if not files:
        _refuse_unused(
            "labelled files; a protocol trains its own models",
            model=model,
            label=label,
            convention=convention,
            joint=joint,
            rate=rate_hz,
            range=flexion_range,
            calibration_rows=calibration_rows,
            hold_out=hold_out,
            examples=examples,
        )
        results = _run_protocols(options.split_names(protocol), bench, channels, data)
    else:
        label, range_deg = label or _usual_label(files[0]), options.parse_range(flexion_range)
        pairs: Iterable[tuple[ModelFile, Recording]]
        taught: list[Example] = []
        if hold_out:
            _refuse_unused(
                "a model that you have; --hold-out trains its own models",
                model=model,
                examples=examples,
            )
            read = read_to_train(files, channels, label, convention, rate_hz, None, joint)
            named = _named_apart(read, files)
            by_wearer = [
                replace(each, wearer=hold_out.wearer_of(path))
                for each, path in zip(named, files, strict=True)
            ]
            pairs = bench.held_out(without_each_wearer(by_wearer))
        else:
            _refuse_unused("--hold-out or --protocol", folds=folds, recipe=recipe, seed=seed)
            given = read_model(model or "elbow")
            tables = [*files, *(examples or ())]
            read = _read_to_score(tables, given, channels, label, convention, rate_hz, joint)
            read, taught = read[: len(files)], examples_for(read[: len(files)], read[len(files) :])
            pairs = [(given, each) for each in _named_apart(read, files)]
        scores = _gathered(
            score_recording(
                *pair,
                calibration_rows=calibration_rows,
                range_deg=range_deg,
                estimate=partial(estimate_as_served, examples=taught),
            )
            for pair in pairs
        )
        results = {
            "held out" if hold_out else model or "elbow": report.Result(scores, summarise(scores))
        }
    report.print_results(results, by_recording=bool(files))
    if json_path:
        report.write_json(results, json_path)
    if plot:
        report.plot_scores(results, plot)


def _refuse_unused(used_with: str, **given: object) -> None:
    for name, value in given.items():
        if value:
            raise EdgeAdaptError(f"--{name.replace('_', '-')} goes with {used_with}. Leave it out.")


def _usual_label(path: Path) -> str:
    from edgeadapt.formats.tables.reader import find_columns
    from edgeadapt.formats.tables.recording import REFERENCE_COLUMN

    return find_columns(path, [[REFERENCE_COLUMN], ["angle"]])[0]


def _named_apart(recordings: list["Recording"], files: list[Path]) -> list["Recording"]:
    if len({each.name for each in recordings}) == len(recordings):
        return recordings
    return [replace(each, name=str(path)) for each, path in zip(recordings, files, strict=True)]


def _read_to_score(
    files: list[Path],
    model: "ModelFile",
    channels: str | None,
    label: str,
    convention: Convention | None,
    rate_hz: float | None,
    joint: str | None,
) -> list["Recording"]:
    from edgeadapt.angle.joints import joint_named
    from edgeadapt.angle.settings import read_angle_settings
    from edgeadapt.angle.untrained import is_untrained
    from edgeadapt.cli.recordings.table_signal import table_signal
    from edgeadapt.training.angle.recordings import (
        is_reference,
        read_recording,
        refuse_mirrored_model,
        was_trained_on,
    )

    if not is_untrained(model):
        settings = read_angle_settings(model)
        joint = joint or settings.joint
        if not is_reference(label):
            refuse_mirrored_model(model.name, settings)
        if not is_reference(label) and not convention:
            convention = settings.label_convention
            typer.echo(
                f"Reading {label} as {convention} angles; --convention changes it.", err=True
            )
    recordings = []
    for path in files:
        signal = table_signal(path, model, options.split_names(channels), rate_hz, None)
        signal = replace(signal, joint=joint_named(joint).name)
        recordings.append(read_recording(path, signal, label, convention))
        if was_trained_on(model, recordings[-1]):
            typer.echo(
                f"Warning: {model.name} was trained on {path}, so its score is too good. Score "
                "other wearings, or use --hold-out.",
                err=True,
            )
    warn_of_lag(recordings)
    return recordings


def _run_protocols(
    names: list[str], bench: "Bench", channels: str | None, data: Path | None
) -> dict[str, Any]:
    from edgeadapt.evaluation.angle.protocols import PROTOCOLS
    from edgeadapt.evaluation.angle.report import Result
    from edgeadapt.training.angle.public_set import SIX_CHANNELS

    names = [name.casefold() for name in names]
    if "all" in names:
        names = list(PROTOCOLS)
    if not names or set(names) - PROTOCOLS.keys():
        raise EdgeAdaptError(f"--protocol takes any of {', '.join(PROTOCOLS)}, or all.")
    if chosen := [name.casefold() for name in options.split_names(channels)]:
        if len(set(chosen) & set(SIX_CHANNELS)) < len(chosen):
            raise EdgeAdaptError(f"--channels takes any of {', '.join(SIX_CHANNELS)}, once each.")
        bench = replace(bench, channels=chosen)
    if data is None:
        raise EdgeAdaptError("Give --data, the folder that holds elbow/, or set EDGEADAPT_DATA.")
    scores = {name: _gathered(PROTOCOLS[name].run(bench)) for name in dict.fromkeys(names)}
    return {name: Result(each, PROTOCOLS[name].summarise(each)) for name, each in scores.items()}


def _gathered(scores: Iterable[Any]) -> list[Any]:
    import rich.console

    gathered = []
    with rich.console.Console(stderr=True).status("Scoring") as status:
        for score in scores:
            gathered.append(score)
            status.update(f"{len(gathered)} scored")
    return gathered
