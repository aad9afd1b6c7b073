"""`edgeadapt install-service`."""

import os
from pathlib import Path
from typing import Annotated

import typer


def command(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the steps, and change nothing.")
    ] = False,
    uninstall: Annotated[
        bool, typer.Option("--uninstall", help="Remove the service; keep the config and the data.")
    ] = False,
    root: Annotated[
        Path,
        typer.Option(
            exists=True,
            file_okay=False,
            resolve_path=True,
            help="Lay the files out under this folder, for packaging, and start nothing.",
        ),
    ] = Path("/"),
) -> None:
    """Set the daemon up as a systemd service that starts at boot. Safe to run again."""
    from edgeadapt.host.installer import plan_install, plan_uninstall, refuse_unless_able
    from edgeadapt.host.unit import CONFIG_PATH, STATE_DIR, this_installation

    steps = plan_uninstall(root) if uninstall else plan_install(root, this_installation())
    if dry_run:
        typer.echo("\n".join(f"Would {step.description}" for step in steps) or "Nothing to do.")
        return
    refuse_unless_able(root)
    os.umask(0o022)  # Under a stricter one, the service could not read its own config.
    for step in steps:
        typer.echo(step.description[0].upper() + step.description[1:])
        step.apply()
    if uninstall:
        typer.echo(f"\nThe service is gone. {CONFIG_PATH} and the data in {STATE_DIR} are kept.")
    else:
        typer.echo(
            f"\nThe service is installed. Describe your sensor in {CONFIG_PATH}, then run\n"
            "  sudo systemctl restart edgeadapt\n  sudo edgeadapt doctor\n  edgeadapt calibrate"
        )
