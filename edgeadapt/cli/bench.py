"""`edgeadapt bench`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from edgeadapt.cli.process import limit_compute_threads

# Table 6 of the SelfReplay paper, SimCLR: seconds, CPU percent and MB.
PUBLISHED = (
    ("Pi 4: ReplaySSL", 33.62, 65.50, 62.31),
    ("Pi 4: fine-tuning", 21.64, 62.88, 71.01),
    ("Zero 2 W: ReplaySSL", 88.45, 61.32, 81.69),
    ("Zero 2 W: fine-tuning", 46.43, 66.57, 102.06),
)


def command(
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
