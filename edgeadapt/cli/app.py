"""The `edgeadapt` command."""

import sys
from typing import Annotated

import typer

from edgeadapt import __version__
from edgeadapt.cli import (
    bench,
    calibrate,
    demo,
    doctor,
    evaluate_activity,
    evaluate_angle,
    export,
    install_service,
    mark,
    predict,
    probe,
    report,
    scan,
    serve,
    status,
    train_activity,
    train_angle,
    wearers,
)
from edgeadapt.errors import EdgeAdaptError

_TRAINING_PACKAGES = ("torch", "array_api_compat", "matplotlib", "scipy", "sklearn")

# Plain help, because drawing it with Rich takes longer than the rest of the start-up.
app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

for module in (
    demo,
    serve,
    calibrate,
    status,
    scan,
    probe,
    doctor,
    install_service,
    bench,
    mark,
    report,
    export,
    predict,
):
    app.command(module.__name__.rpartition(".")[2].replace("_", "-"))(module.command)
app.add_typer(wearers.app, name="wearers")

train = typer.Typer(no_args_is_help=True, help="Pre-train a model, on a workstation.")
train.command("angle")(train_angle.command)
train.command("activity")(train_activity.command)
app.add_typer(train, name="train")

evaluate = typer.Typer(no_args_is_help=True, help="Score a model or a recipe against labels.")
evaluate.command("angle")(evaluate_angle.command)
evaluate.command("activity")(evaluate_activity.command)
app.add_typer(evaluate, name="evaluate")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"edgeadapt {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Joint angles and activities from wearables, adapted to each wearing without labels."""


def main() -> None:
    try:
        app(prog_name="edgeadapt")
    except EdgeAdaptError as error:
        sys.exit(f"Error: {error}")
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _TRAINING_PACKAGES:
            raise
        sys.exit(
            f"Error: this command needs {error.name}, which comes with the extra `train`. "
            'On a workstation, in a clone of edgeadapt, run: pip install ".[train]"'
        )
