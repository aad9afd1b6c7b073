"""A source running in a test, and what it has delivered."""

import asyncio
import functools
import time
from contextlib import asynccontextmanager, suppress
from itertools import pairwise

import numpy as np

from edgeadapt.sensors.config import SensorConfig
from edgeadapt.sensors.source import open_source

RESUME_WITHIN_S = 5.0


def in_event_loop(test):
    @functools.wraps(test)
    def run(*arguments, **keywords):
        asyncio.run(test(*arguments, **keywords))

    return run


def ramp(count, channels=6):
    return 700.0 + np.arange(count)[:, None] % 100 + np.arange(channels)


class Running:
    def __init__(self, source):
        self.source, self.status = source, source.status
        self.blocks, self.links = [], []
        self.task = asyncio.create_task(source.run(self.blocks.append, self._on_link))

    def _on_link(self):
        self.links.append((self.status.state, self.status.detail))

    @property
    def rows(self):
        return np.concatenate([block.values for block in self.blocks])

    async def until(self, condition, timeout_s=20.0):
        deadline_s = time.monotonic() + timeout_s
        while not condition():
            if self.task.done():
                self.task.result()
            assert time.monotonic() < deadline_s, (self.status, self.links)
            await asyncio.sleep(0.005)

    async def has_samples(self, count):
        await self.until(lambda: self.status.samples >= count)

    async def says(self, words):
        await self.until(lambda: words in f"{self.status.state}: {self.status.detail}")

    async def resumes(self):
        count = self.status.samples
        await self.until(lambda: self.status.samples > count, RESUME_WITHIN_S)
        assert self.status.state == "streaming"


@asynccontextmanager
async def running(first_seq=0, **settings):
    run = Running(open_source(SensorConfig(name="test", **settings), first_seq))
    try:
        yield run
    finally:
        run.task.cancel()
        with suppress(asyncio.CancelledError):
            await run.task
    assert_in_order(run.blocks, first_seq)


def assert_in_order(blocks, first_seq=0):
    assert not blocks or (blocks[0].first_seq, blocks[0].gap_s) == (first_seq, 0)
    for earlier, later in pairwise(blocks):
        assert later.first_seq == earlier.end_seq
        assert later.first_time_s > earlier.last_time_s
    assert all(block.last_time_s <= block.arrival_s + 1e-3 for block in blocks)
