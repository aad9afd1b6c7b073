import asyncio

import pytest

from edgeadapt.api.server import running
from edgeadapt.daemon.config import DaemonConfig
from edgeadapt.daemon.service import MAX_FAILURES, keep_running
from edgeadapt.errors import EdgeAdaptError


def simulated(state_dir):
    sensors = [{"name": "pad", "simulated": "pad"}]
    return DaemonConfig(sensors=sensors, state_dir=state_dir, http={"port": 0})


def test_a_task_is_restarted_until_it_keeps_failing():
    starts = []

    async def fail():
        starts.append(1)
        raise RuntimeError

    with pytest.raises(EdgeAdaptError, match="The link keeps failing"):
        asyncio.run(keep_running("The link", fail, restart_delay_s=0))
    assert len(starts) == MAX_FAILURES


def test_samples_flow_again_after_a_fault_in_the_pipeline(tmp_path):
    async def story():
        async with asyncio.timeout(60), running(simulated(tmp_path)) as (daemon, _):
            life, flowing = daemon.sensors["pad"].life, asyncio.Event()

            def fail_once(block):
                life.take = lambda block: flowing.set()
                raise RuntimeError

            life.take = fail_once
            return await flowing.wait()

    assert asyncio.run(story())


def test_a_dead_store_writer_stops_the_daemon(tmp_path):
    async def story():
        async with running(simulated(tmp_path)) as (daemon, _):
            daemon.recorder.close()
            await asyncio.sleep(60)

    with pytest.raises(EdgeAdaptError, match="writer died"):
        asyncio.run(story())
