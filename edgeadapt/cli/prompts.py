"""Showing a calibration's prompts: redrawn on a terminal, a line for each change elsewhere."""

import math
from collections.abc import Iterable

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from edgeadapt.messages import CalibrationStatus, Prompt


def show_prompts(statuses: Iterable[CalibrationStatus]) -> CalibrationStatus:
    """Returns the last status."""
    console = Console(soft_wrap=True)
    shown_heading, shown_bends = "", None
    with Live(console=console, transient=True, auto_refresh=False) as live:
        for status in statuses:
            prompt = status["prompt"]
            if prompt is None:
                live.update(Text("Adapting..."), refresh=True)
                continue
            if (heading := _heading(prompt)) != shown_heading:
                console.print(Text(heading, "bold"))
                shown_heading = heading
            bar = ProgressBar(total=1, completed=status["progress"], width=40)
            live.update(Group(bar, Text(""), Text(_details(prompt))), refresh=True)
            if not console.is_terminal and prompt["bends"] != shown_bends:
                console.print(Text(f"  {_details(prompt)}"))
                shown_bends = prompt["bends"]
    return status


def _heading(prompt: Prompt) -> str:
    if prompt["phase"] == "waiting":
        return prompt["advice"]
    count = f"[{prompt['step']}/{prompt['steps']}] " if prompt["steps"] > 1 else ""
    return f"{count}{'Get ready: ' if prompt['phase'] == 'countdown' else ''}{prompt['text']}"


def _details(prompt: Prompt) -> str:
    seconds = math.ceil(prompt["remaining_s"])
    if prompt["phase"] == "waiting":
        return ""
    if prompt["phase"] == "countdown":
        return f"Starting in {seconds}"
    if not prompt["until_enough"]:
        return f"{seconds} s left"
    signal = ", ".join(f"{name} {snr_db:.0f} dB" for name, snr_db in prompt["snr_db"].items())
    parts = [
        "" if prompt["bends"] is None else f"Bends: {prompt['bends']}.",
        f"Signal: {signal}." if signal else "",
        prompt["advice"],
    ]
    return " ".join(filter(None, parts))
