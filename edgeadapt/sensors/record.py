"""Saving several sensors' raw samples as tables, on one timeline, with no model and no daemon."""

import asyncio
import csv
import logging
import re
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path
from typing import TextIO

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.cells import as_cell
from edgeadapt.sensors.config import SensorConfig
from edgeadapt.sensors.source import Source, log, open_source
from edgeadapt.tracking.samples import SampleBlock

FORMAT_VERSION = 1
_FLUSH_S = 1.0


class _Table:
    """One sensor's file. It has no stated rate, so that readers go by its measured times."""

    def __init__(self, config: SensorConfig, file: TextIO, started: datetime, start_s: float):
        self._file = file
        self._start_s = start_s
        self._flushed_s = 0.0
        self._row_format = "%.4f" + ",%.9g" * len(config.channels) + "\n"
        file.write(f"# edgeadapt_recording: {FORMAT_VERSION}\n# started: {started.isoformat()}\n")
        if config.units:
            file.write(f"# units: {' '.join(config.units.split())}\n")
        csv.writer(file, lineterminator="\n").writerow(["time_s", *map(as_cell, config.channels)])

    def write(self, block: SampleBlock) -> None:
        first_s, rows = block.first_time_s - self._start_s, block.values.tolist()
        self._file.writelines(
            self._row_format % (first_s + number * block.period_s, *row)
            for number, row in enumerate(rows)
        )
        if block.arrival_s - self._flushed_s > _FLUSH_S:
            self._flushed_s = block.arrival_s
            self._file.flush()


def record(
    configs: Sequence[SensorConfig],
    folder: Path,
    duration_s: float | None,
    say: Callable[[str], None],
) -> None:
    """Until the time is up, or SIGINT or SIGTERM. Raises if a sensor gave nothing."""
    paths = _new_paths(configs, folder)
    sources = [open_source(config) for config in configs]
    log.addHandler(logging.NullHandler())  # Changes of state are said, not logged as well.
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as files:
            started, start_s = datetime.now().astimezone(), time.monotonic()
            tables = [
                _Table(
                    config, files.enter_context(path.open("x", encoding="utf-8")), started, start_s
                )
                for config, path in zip(configs, paths, strict=True)
            ]
            say("Recording. Press Ctrl-C to stop.")
            asyncio.run(_listen(list(zip(configs, sources, tables, strict=True)), duration_s, say))
    except* OSError as errors:
        cause = getattr(errors.exceptions[0], "strerror", None) or errors.exceptions[0]
        raise EdgeAdaptError(f"Cannot write in {folder}: {cause}. What was saved stays.") from None
    silent = []
    for config, source, path in zip(configs, sources, paths, strict=True):
        status = source.status
        if status.samples:
            say(f"{path}: {status.samples} samples, {status.lost_samples} lost.")
        else:
            path.unlink()
            silent.append(f"{config.name} sent no sample. {status.detail}".strip())
    if silent:
        raise EdgeAdaptError(" ".join(silent))


def _new_paths(configs: Sequence[SensorConfig], folder: Path) -> list[Path]:
    paths: list[Path] = []
    for config in configs:
        stem = re.sub(r"[^\w-]+", "_", config.name)[:50]
        # A USB stick's file system ignores letter case.
        while stem.casefold() in (path.stem.casefold() for path in paths):
            stem += "_"
        paths.append(folder / f"{stem}.csv")
    if taken := next((path for path in paths if path.exists()), None):
        raise EdgeAdaptError(f"{taken} holds an earlier recording. Choose another --out.")
    return paths


async def _listen(
    sensors: Sequence[tuple[SensorConfig, Source, _Table]],
    duration_s: float | None,
    say: Callable[[str], None],
) -> None:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(number, stop.set)

    async def listen(config: SensorConfig, source: Source, table: _Table) -> None:
        def say_state() -> None:
            say(f"{config.name} is {source.status.state}. {source.status.detail}".strip())

        await source.run(table.write, say_state)

    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(listen(*sensor)) for sensor in sensors]
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), duration_s)
        for task in tasks:
            task.cancel()
