"""The `edgeadapt` command."""

import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup
from typer.main import get_group

from edgeadapt import __version__
from edgeadapt.errors import EdgeAdaptError

_TRAINING_PACKAGES = ("torch", "array_api_compat", "matplotlib", "scipy", "sklearn")

# Each command's module, which has a function or a `typer.Typer` of the command's name.
_COMMANDS = {
    "demo": "demo.command",
    "serve": "serve",
    "calibrate": "calibrate",
    "status": "status",
    "pair": "study.pair",
    "scan": "sensors",
    "probe": "sensors",
    "record": "sensors",
    "doctor": "pi",
    "install-service": "pi",
    "bench": "pi",
    "mark": "study.reports",
    "plan": "study.reports",
    "check": "study.reports",
    "report": "study.reports",
    "export": "study.reports",
    "predict": "recordings.commands",
    "align": "recordings.commands",
    "wearers": "study.wearers",
    "backup": "study.backup",
    "restore": "study.backup",
    "train": "workstation",
    "evaluate": "workstation",
}


class _Commands(TyperGroup):
    """Imports and builds only the command that is asked for, for a quick start and less memory."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        # With all of them loaded, a misspelt name gets a suggestion.
        for name in [cmd_name] if cmd_name in _COMMANDS else _COMMANDS:
            if name not in self.commands:
                self.commands[name] = get_group(_holding(name)).commands[name]
        return self.commands.get(cmd_name)


class _Command(TyperCommand):
    """Refuses an option that is given twice, of which Typer would keep the last in silence."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            if given.count(option) > 1 and not (
                option.multiple or getattr(option, "is_flag", False)
            ):
                ctx.fail(f"{max(option.opts, key=len)} is given twice. It takes one value.")
        return super().parse_args(ctx, args)


def _holding(name: str) -> typer.Typer:
    holder = typer.Typer(rich_markup_mode=None)
    module = import_module(f"edgeadapt.cli.{_COMMANDS[name]}")
    command = getattr(module, name.replace("-", "_"))
    if isinstance(command, typer.Typer):
        for subcommand in command.registered_commands:
            subcommand.cls = _Command
        holder.add_typer(command, name=name)
    else:
        holder.command(name, cls=_Command)(command)
    return holder


# Plain help, because drawing it with Rich takes longer than the rest of the start-up.
app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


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
    """Joint angles and activities from wearables, adapted to each wearing."""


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
