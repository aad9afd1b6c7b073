"""`edgeadapt doctor`, `install-service` and `bench`."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from edgeadapt.cli.process import limit_compute_threads

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


def doctor(
    config: Annotated[
        Path | None,
        typer.Option(help="The config to check. Default: the service's, if it is installed."),
    ] = None,
) -> None:
    """Check the config, Bluetooth, ports, clock, disk, memory and power, and name each remedy.

    Exits 1 if something would stop readings or recording.
    """
    from edgeadapt.daemon.doctor import examine

    has_failed = False
    for finding in examine(config):
        verdict = typer.style(f"{finding.verdict:<8}", fg=_COLOURS[finding.verdict])
        typer.echo(f"{verdict} {finding.subject:<12} {finding.detail}")
        if finding.remedy:
            typer.echo(f"{'':<21} {finding.remedy}")
        has_failed |= finding.verdict == "failed"
    raise typer.Exit(1 if has_failed else 0)


def install_service(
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


# Table 6 of the SelfReplay paper, SimCLR: seconds, CPU percent and MB.
PUBLISHED = (
    ("Pi 4: ReplaySSL", 33.62, 65.50, 62.31),
    ("Pi 4: fine-tuning", 21.64, 62.88, 71.01),
    ("Zero 2 W: ReplaySSL", 88.45, 61.32, 81.69),
    ("Zero 2 W: fine-tuning", 46.43, 66.57, 102.06),
)


def bench(
    as_json: Annotated[bool, typer.Option("--json", help="Print it for a program.")] = False,
) -> None:
    """Measure calibration and live estimates on this board. Needs no sensor and no data."""
    limit_compute_threads()
    from edgeadapt.daemon.bench import BLOCK_ROWS, run_bench
    from edgeadapt.host.board import detect_board
    from edgeadapt.host.board_checks import check_board

    board = detect_board()
    calibrations, live = run_bench()
    if as_json:
        results = {"calibrations": [*map(asdict, calibrations)], "live": [*map(asdict, live)]}
        print(json.dumps({"board": asdict(board), **results}, indent=2))
        return
    print(f"{check_board(board).detail}\nShipped models, simulated sensors. CPU is of one core.")
    _heading("Calibration on this board", "Time (s)", "CPU (%)", "Peak (MB)")
    for each in calibrations:
        _calibration_row(each.job, each.duration_s, each.cpu_percent, each.peak_rss_mb)
    _heading("Published, to teach activities", "Time (s)", "CPU (%)", "Memory (MB)")
    for published in PUBLISHED:
        _calibration_row(*published)
    print("  From Table 6 of the SelfReplay paper (SimCLR), with its larger encoder and its data.")
    _heading(f"Live, {BLOCK_ROWS} samples at a time", "Mean (ms)", "CPU (%)", "Worst (ms)")
    for row in live:
        print(f"  {row.job:<30}{row.mean_ms:>12.2f}{row.cpu_percent:>12.2f}{row.worst_ms:>12.2f}")


def _heading(title: str, *columns: str) -> None:
    typer.secho(f"\n{title:<32}" + "".join(f"{column:>12}" for column in columns), bold=True)


def _calibration_row(job: str, duration_s: float, cpu_percent: float, memory_mb: float) -> None:
    print(f"  {job:<30}{duration_s:>12.3f}{cpu_percent:>12.0f}{memory_mb:>12.0f}")
