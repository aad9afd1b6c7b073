"""Downloads from a daemon in its own process: their names, and clients that stall."""

import io
import socket
import urllib.request
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import psutil
import pytest

from edgeadapt.api.routes.study_downloads import MAX_DOWNLOADS
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.messages import BYTES_PER_MB
from edgeadapt.store.database import FILE_NAME
from tests.store.reading import table
from tests.support.daemon import run_cli, serving, wait_for
from tests.support.recording import Clock, Feed, bends, open_recorder


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("downloads")
    with closing(open_recorder(folder / "state", clock := Clock())) as recorder:
        earlier = Feed(recorder, clock, "earlier")
        for wearer, seconds in (("P 17/a", 1800), ("Жанна", 1)):
            earlier.open(wearer)
            earlier.send(bends(seconds), block_rows=1500)
            earlier.close()
            clock.advance(86_400)
    with serving(folder, config={"sensors": [{"name": "pad", "simulated": "pad"}]}) as running:
        yield running


def test_stalled_downloads_are_few_give_way_and_leave_nothing_open(daemon):
    process, address = psutil.Process(daemon.process.pid), urlsplit(daemon.url)

    def readers():
        return sum(each.path.endswith(f"{FILE_NAME}-wal") for each in process.open_files()) - 1

    def download():
        daemon.client.download("/v1/export", {"wearing": 2}, file := io.BytesIO())
        return table(file.getvalue().decode())

    download()
    memory = process.memory_info().rss
    with ExitStack() as stack:
        clients = [stack.enter_context(socket.socket()) for _ in range(60)]
        for client in clients:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.connect((address.hostname, address.port))
            client.sendall(b"GET /v1/export?wearing=1 HTTP/1.1\r\nHost: localhost\r\n\r\n")
        wait_for(lambda: readers() >= MAX_DOWNLOADS)
        daemon.client.status()
        assert process.memory_info().rss - memory < 15 * BYTES_PER_MB
        for client in clients[MAX_DOWNLOADS:]:
            client.close()
        assert len(download()) == 50
    wait_for(lambda: readers() == 0 and len(process.net_connections()) == 1)


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("export?wearing=1&", 'filename="P_17_a_2026-01-01_wearing-1.csv"'),
        ("report?format=csv&sensor=earlier&", 'filename="2026-01-01_2026-01-02_report.csv"'),
        ("wearers/export?wearer=P+17/a&", 'filename="P_17_a_2026-01-01_all.zip"'),
        ("report?wearing=2&", "%D0%96%D0%B0%D0%BD%D0%BD%D0%B0_2026-01-02_report.html"),
    ],
)
def test_downloads_are_named_for_their_wearer_and_dates(daemon, query, name):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"{daemon.url}/v1/{query}timezone=UTC") as response:
        assert response.headers["content-disposition"].endswith(name)


def test_a_repeated_filter_is_refused(daemon):
    twice = ("export", "--sensor", "earlier", "--sensor", "pad", "--url", daemon.url)
    assert "--sensor" in (refused := run_cli(*twice, check=False)).stderr
    assert (refused.returncode != 0, refused.stdout) == (True, "")
    with pytest.raises(EdgeAdaptError, match="no parameter 'wearers'"):
        daemon.client.request("GET", "/v1/report", {"wearers": "a"})
