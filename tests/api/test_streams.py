import asyncio
import json
import sqlite3
from contextlib import ExitStack, closing
from itertools import islice

import numpy as np
import pytest

from edgeadapt.daemon.hub import MAX_CLIENTS, MAX_QUEUED, Hub, Subscription
from edgeadapt.errors import Busy, NotFound
from edgeadapt.tracking.samples import SampleBlock
from tests.api.test_access import websocket
from tests.support.daemon import serving, wait_for
from tests.support.pad_table import bending, replaying


def first_of_type(messages, kind, count):
    return list(islice((each for each in messages if each["type"] == kind), count))


@pytest.mark.parametrize(("rate_hz", "stride"), [(50, 1), (10, 5), (200, 1)])
def test_server_sent_events_come_at_the_rate_asked(daemon, rate_hz, stride):
    with closing(daemon.client.stream(rate_hz)) as stream:
        angles = first_of_type(stream, "angle", 30)
    assert set(np.diff([each["seq"] for each in angles])) == {stride}
    assert angles[0].keys() == {"type", *daemon.client.angle()}


def test_a_websocket_carries_readings_samples_and_events(daemon):
    with websocket(daemon, "?rate_hz=10&samples=true") as socket:
        messages = map(json.loads, socket)
        assert len(first_of_type(messages, "sample", 1)[0]["values"]) == 6
        assert first_of_type(messages, "angle", 1)[0]["state"] == "ok"
        assert first_of_type(messages, "repetition", 1)[0]["range_deg"] > 20
    wait_for(lambda: daemon.client.status()["stream_clients"] == 0)


@pytest.mark.parametrize(("query", "stride"), [("", 1), ("&rate_hz=10", 50)])
def test_samples_are_thinned_only_if_a_rate_is_asked_for(tmp_path, query, stride):
    sensor = replaying(tmp_path / "pad.csv", bending(60)[0], speed=1)
    config = {"sensors": [sensor | {"rate_hz": 500, "models": []}]}
    with serving(tmp_path, config=config) as fast:
        with websocket(fast, f"?samples=true{query}") as socket:
            samples = first_of_type(map(json.loads, socket), "sample", 20)
        with pytest.raises(NotFound, match="has no model"):
            fast.client.calibrate()
    assert set(np.diff([each["seq"] for each in samples])) == {stride}
    with closing(sqlite3.connect(fast.state_dir / "edgeadapt.db")) as store:
        assert store.execute("SELECT sum(rows) FROM samples").fetchone()[0] > samples[-1]["seq"]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("/v1/angle?sensors=right", "no parameter 'sensors'"),
        ("/v1/angle?sensor=pad&sensor=right", "given twice"),
        ("/v1/stream?rate=5", "takes: rate_hz, samples, sensor"),
        ("/v1/export?sensor=a&sensor=b", "given twice"),
    ],
)
def test_no_parameter_is_dropped_in_silence(http, path, cause):
    answer = http.get(path)
    assert answer.status_code == 422
    assert cause in answer.json()["detail"]


def test_a_wearers_stream_holds_only_what_is_theirs():
    hub = Hub()
    with hub.subscribed(Subscription(None, 50, wearer="ana")) as own:
        for wearer in ("bo", None, "ana"):
            hub.publish({"type": "repetition", "sensor": "pad", "wearer": wearer})
        assert [json.loads(each)["wearer"] for each in asyncio.run(own.next_batch())] == ["ana"]


def test_an_unknown_sensor_is_named(daemon):
    with pytest.raises(NotFound, match="Choose from: pad"):
        next(daemon.client.stream(sensor="knee"))


def test_clients_are_limited_and_give_their_places_back(daemon):
    wait_for(lambda: daemon.client.status()["stream_clients"] == 0)
    with ExitStack() as clients:
        for _ in range(MAX_CLIENTS):
            clients.enter_context(websocket(daemon, "?rate_hz=0"))
        with pytest.raises(Busy, match="100 stream clients"):
            next(daemon.client.stream())
    wait_for(lambda: daemon.client.status()["stream_clients"] == 0)


def test_a_slow_client_loses_its_oldest_readings_but_no_event():
    hub, rows = Hub(), 10 * MAX_QUEUED
    block = SampleBlock(np.zeros((rows, 1)), 0, 0.0, 0.02, 0.0)
    with hub.subscribed(Subscription(None, 50)) as slow:
        hub.publish({"type": "repetition", "sensor": "pad"})
        hub.publish_rows("pad", None, block, 50, lambda row: {"seq": row})
        event, *readings = map(json.loads, asyncio.run(slow.next_batch()))
    assert event["type"] == "repetition"
    assert [each["seq"] for each in readings] == list(range(rows - MAX_QUEUED, rows))
