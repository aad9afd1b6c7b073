"""The `edgeadapt` command."""

import importlib
import importlib.util
import sys

import typer

from edgeadapt.errors import EdgeAdaptError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
groups = {"train": typer.Typer(), "evaluate": typer.Typer()}


@app.callback()
def _root() -> None:
    """Joint angles and activities from wearables, adapted to each wearing without labels."""


def main() -> None:
    words = sys.argv[1:3] or ["--help"]
    grouped = words[0] in groups
    name = "edgeadapt.cli." + "_".join(words[: 1 + grouped]).replace("-", "_")
    if importlib.util.find_spec(name):
        module = importlib.import_module(name)
        if grouped:
            groups[words[0]].command(words[1])(module.command)
            app.add_typer(groups[words[0]], name=words[0])
        elif hasattr(module, "command"):
            app.command(words[0])(module.command)
        else:
            app.add_typer(module.app, name=words[0])
    try:
        app(prog_name="edgeadapt")
    except EdgeAdaptError as error:
        sys.exit(f"Error: {error}")
