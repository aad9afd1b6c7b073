"""The demo's estimates beside the truth: redrawn on a terminal, in plain lines elsewhere."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from edgeadapt.cli.demo.story import Demo
from edgeadapt.messages import Reading

REDRAW_S = 0.08
PLAIN_LINE_S = 2.0
FULL_BAR_DEG = 150
BAR_COLUMNS = 36


class Readout:
    def __init__(self) -> None:
        self._console = Console(soft_wrap=True, highlight=False, markup=False)
        self._started_s = time.monotonic()
        self._is_concluded = False

    def announce(self, line: str) -> None:
        self._console.print(line, style="bold")

    def narrate(self, line: str) -> None:
        self._console.print(Text.assemble((self._clock(), "dim"), line))

    def conclude(self, line: str) -> None:
        self._is_concluded = True
        self.announce(f"\n{line}")

    @asynccontextmanager
    async def following(self, demo: Demo) -> AsyncIterator[None]:
        show = self._redraw if self._console.is_terminal else self._print_lines
        task = asyncio.create_task(show(demo))
        try:
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])

    async def _redraw(self, demo: Demo) -> None:
        with Live(console=self._console, transient=True, auto_refresh=False) as live:
            while True:
                live.update(_table(demo), refresh=True)
                await asyncio.sleep(REDRAW_S)

    async def _print_lines(self, demo: Demo) -> None:
        await asyncio.sleep(PLAIN_LINE_S)
        while not self._is_concluded:
            angle, true_angle, activity, true_activity = _in_words(demo)
            self._console.print(
                f"{self._clock()}    flexion {angle:<19} true {true_angle:<6}"
                f" activity {activity:<19} true {true_activity}"
            )
            await asyncio.sleep(PLAIN_LINE_S)

    def _clock(self) -> str:
        return f"{time.monotonic() - self._started_s:3.0f} s  "


def _table(demo: Demo) -> Table:
    angle, true_angle, activity, true_activity = _in_words(demo)
    estimate_bar = _bar(demo.pad.sensor.readings.angle()["flexion_deg"], "cyan")
    true_bar = _bar(demo.pad.body.truth["flexion_deg"], "yellow")
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim")
    table.add_column(min_width=19)
    table.add_row()
    table.add_row("Estimated flexion", Text(angle, "bold cyan"), estimate_bar)
    table.add_row("True flexion", Text(true_angle, "yellow"), true_bar)
    table.add_row("Activity", Text(activity, "bold cyan"))
    table.add_row("True activity", Text(true_activity, "yellow"))
    return table


def _bar(flexion_deg: float | str | None, colour: str) -> ProgressBar:
    return ProgressBar(FULL_BAR_DEG, float(flexion_deg or 0), BAR_COLUMNS, complete_style=colour)


def _in_words(demo: Demo) -> tuple[str, str, str, str]:
    """The estimated and the true flexion, then the estimated and the true activity."""
    angle, activity = demo.pad.sensor.readings.angle(), demo.imu.sensor.readings.activity()
    flexion_deg, true_deg = angle["flexion_deg"], demo.pad.body.truth["flexion_deg"]
    return (
        _null(angle)
        if flexion_deg is None
        else f"{flexion_deg:3.0f}° ± {angle['uncertainty_deg']}",
        "off" if true_deg is None else f"{true_deg:3.0f}°",
        activity["activity"] or _null(activity),
        str(demo.imu.body.truth["activity"]),
    )


def _null(reading: Reading) -> str:
    return f"null ({reading['state']})"
