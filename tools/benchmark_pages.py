"""What HTTPS and the wearer's page cost the daemon. Times are its CPU time, so load matters less.

python -m tools.benchmark_pages
"""

import re
import socket
import ssl
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil

from edgeadapt.api.tls import CERTIFICATE_NAME
from edgeadapt.daemon.hub import MAX_CLIENTS
from tests.support.daemon import RunningDaemon, serving
from tests.support.pad_table import bending, replaying
from tools.benchmark_daemon import memory

REQUESTS = 300
STALL_S = 30


def cpu_ms(daemon: RunningDaemon, request: Callable[[], httpx.Response], count: int) -> str:
    process = psutil.Process(daemon.process.pid)
    before_s = sum(process.cpu_times()[:2])
    for _ in range(count):
        request().raise_for_status()
    return f"{1000 * (sum(process.cpu_times()[:2]) - before_s) / count:.1f} ms"


def requests(daemon: RunningDaemon, http: httpx.Client) -> None:
    started = http.post("/v1/wear/calibrations", json={}).json()
    path = f"/v1/wear/calibrations/{started['id']}"

    def send_motion(count: int) -> httpx.Response:
        samples = [[time.time() + row / 1e5, 0, -9.8, 0, 0, 0, 0] for row in range(count)]
        return http.post(f"{path}/motion", json={"samples": samples})

    costs = {
        "GET /v1/wear": cpu_ms(daemon, lambda: http.get("/v1/wear"), REQUESTS),
        "10 motion samples": cpu_ms(daemon, lambda: send_motion(10), REQUESTS),
        "100": cpu_ms(daemon, lambda: send_motion(100), REQUESTS // 10),
    }
    http.delete(path)
    print(f"{http.base_url.scheme}:", "; ".join(f"{name} {cost}" for name, cost in costs.items()))


def stalled_streams(daemon: RunningDaemon, url: str, trust: ssl.SSLContext) -> None:
    with ExitStack() as streams:
        for _ in range(MAX_CLIENTS):
            plain = socket.create_connection(("127.0.0.1", urlsplit(url).port))
            plain.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            stream = streams.enter_context(trust.wrap_socket(plain, server_hostname="localhost"))
            stream.sendall(b"GET /v1/stream HTTP/1.1\r\nHost: localhost\r\n\r\n")
        time.sleep(STALL_S)
        print(f"{MAX_CLIENTS} streams over HTTPS, stalled for {STALL_S} s: {memory(daemon)}")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sensors = [replaying(folder / "pad.csv", bending(600)[0], speed=1)]
        config = {"sensors": sensors, "auto_calibrate": False}
        with serving(folder / "plain", config=config) as daemon:
            daemon.wait_for_state("uncalibrated")
            print(f"Without HTTPS: {memory(daemon)}")
        https = {"http": {"https": {"host": "127.0.0.1", "port": 0}}}
        with serving(folder / "secure", config=config | https) as daemon:
            daemon.wait_for_state("uncalibrated")
            print(f"With HTTPS: {memory(daemon)}")
            before_s = sum(psutil.Process().cpu_times()[2:4])
            printed = daemon.cli("pair", "--wearer", "p01").stdout
            print(f"edgeadapt pair: {sum(psutil.Process().cpu_times()[2:4]) - before_s:.2f} s")
            secure_url, token = re.findall(r"(https://\S+)/wear\?token=(\w+)", printed)[0]
            trust = ssl.create_default_context(cafile=daemon.state_dir / CERTIFICATE_NAME)
            options = {"params": {"token": token}, "verify": trust, "trust_env": False}
            for url in (daemon.url, secure_url):
                with httpx.Client(base_url=url, **options) as http:
                    requests(daemon, http)
            stalled_streams(daemon, secure_url, trust)


if __name__ == "__main__":
    main()
