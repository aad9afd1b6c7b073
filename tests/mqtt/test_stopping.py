import asyncio
import time

from edgeadapt.daemon.config import MqttSettings
from edgeadapt.daemon.hub import Hub
from edgeadapt.daemon.mqtt.publisher import MqttPublisher


def test_it_stops_at_whatever_moment_it_is_cancelled(broker):
    async def cancel_after(turns):
        settings = MqttSettings(host="127.0.0.1", port=broker.port)
        publisher = MqttPublisher(settings, Hub(), [])
        task = asyncio.create_task(publisher.run())
        while publisher.state != "connected":
            assert publisher.state == "connecting"
            await asyncio.sleep(0)
        for _ in range(turns):
            time.sleep(0.005)  # noqa: ASYNC251 - So that the broker answers within this turn.
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task], timeout=20)
        return task.cancelled()

    broker.start()
    assert all(asyncio.run(cancel_after(turns)) for turns in range(12))
