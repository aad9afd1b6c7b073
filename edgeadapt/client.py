"""A client for a running daemon. It loads nothing heavy, so commands that use it start fast."""

import json
import os
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import IO, Any, Literal
from urllib.parse import urlencode, urlsplit

from edgeadapt.errors import Busy, EdgeAdaptError, NotFound
from edgeadapt.messages import (
    DEFAULT_URL,
    ActivityReading,
    AngleReading,
    CalibrationStatus,
    Status,
)

POLL_S = 0.1
_ERRORS = {404: NotFound, 409: Busy}

Params = Mapping[str, Any]


class Client:
    """Every method raises `EdgeAdaptError`, with the daemon's own words where it gave any.

    `url` and `token` default to $EDGEADAPT_URL and $EDGEADAPT_TOKEN.
    """

    def __init__(
        self, url: str | None = None, token: str | None = None, timeout_s: float = 60.0
    ) -> None:
        url = url or os.environ.get("EDGEADAPT_URL") or DEFAULT_URL
        self.url = (url if "://" in url else f"http://{url}").split("?")[0].rstrip("/")
        self._token = (token or os.environ.get("EDGEADAPT_TOKEN", "")).strip()
        self._timeout_s = timeout_s
        if not (self._token.isascii() and self._token.isprintable()):
            raise EdgeAdaptError("The token has characters that no token has. Copy it again.")

    def angle(self, sensor: str | None = None) -> AngleReading:
        return self.request("GET", "/v1/angle", params={"sensor": sensor})

    def activity(self, sensor: str | None = None) -> ActivityReading:
        return self.request("GET", "/v1/activity", params={"sensor": sensor})

    def status(self) -> Status:
        return self.request("GET", "/v1/status")

    def calibrate(
        self,
        *,
        sensor: str | None = None,
        kind: Literal["angle", "activity"] | None = None,
        wearer: str | None = None,
        range_deg: tuple[float, float] | None = None,
        poses_deg: Sequence[float] = (),
        teach: Sequence[str] = (),
        add: bool = False,
        reference: str | Sequence[str] = (),
        start_deg: float = 0.0,
        new_wearer: bool = False,
    ) -> CalibrationStatus:
        """Start a calibration and return at once; `follow` gives its prompts and its verdict."""
        body = {
            "sensor": sensor,
            "kind": kind,
            "wearer": wearer,
            "range_deg": range_deg,
            "poses_deg": list(poses_deg),
            "teach": list(teach),
            "add": add,
            "reference": [reference] if isinstance(reference, str) else list(reference),
            "start_deg": start_deg,
            "new_wearer": new_wearer,
        }
        return self.request("POST", "/v1/calibrations", body=body)

    def send_motion(
        self, calibration_id: int, samples: Sequence[Sequence[float]]
    ) -> CalibrationStatus:
        """As a phone does: up to 100 of (seconds, ax, ay, az in m/s^2, gx, gy, gz in deg/s)."""
        body = {"samples": [list(map(float, sample)) for sample in samples]}
        return self.request("POST", f"/v1/calibrations/{calibration_id}/motion", body=body)

    def follow(self, calibration_id: int) -> Iterator[CalibrationStatus]:
        """Its status, ten times a second. The last one is accepted, refused or cancelled."""
        while True:
            status = self.request("GET", f"/v1/calibrations/{calibration_id}")
            yield status
            if status["state"] not in ("collecting", "computing"):
                return
            time.sleep(POLL_S)

    def cancel(self, calibration_id: int) -> CalibrationStatus:
        return self.request("DELETE", f"/v1/calibrations/{calibration_id}")

    def undo(
        self, sensor: str | None = None, kind: Literal["angle", "activity"] | None = None
    ) -> CalibrationStatus | None:
        """Returns the calibration that is in force again: none, if the first one had taught."""
        return self.request("POST", "/v1/calibrations/undo", body={"sensor": sensor, "kind": kind})

    def stream(self, rate_hz: float = 50, sensor: str | None = None) -> Iterator[dict[str, Any]]:
        """Readings and events, each with a `type`, until the daemon stops."""
        with self._open("GET", "/v1/stream", {"rate_hz": rate_hz, "sensor": sensor}) as response:
            for line in response:
                if line.startswith(b"data:"):
                    yield json.loads(line.removeprefix(b"data:"))

    def request(
        self, method: str, path: str, params: Params | None = None, body: Any = None
    ) -> Any:
        """Any route that answers in JSON. Parameters that are None are left out."""
        with self._open(method, path, params, body) as response:
            return self._decode(response)

    def download(self, path: str, params: Params | None, file: IO[bytes]) -> None:
        with self._open("GET", path, params) as response:
            shutil.copyfileobj(response, file)

    @contextmanager
    def _open(
        self, method: str, path: str, params: Params | None, body: Any = None
    ) -> Iterator[HTTPResponse]:
        query = {name: value for name, value in (params or {}).items() if value is not None}
        headers = {"Content-Type": "application/json"} if body is not None else {}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        content = None if body is None else json.dumps(body)
        with closing(self._connect()) as connection:
            try:
                target = f"{urlsplit(self.url).path}{path}?{urlencode(query, errors='replace')}"
                connection.request(method, target, content, headers)
                with connection.getresponse() as response:
                    if response.status >= 300:
                        raise self._refusal(response)
                    yield response
            except BrokenPipeError:
                raise  # From the reader of our own output, such as `head`.
            except (ConnectionError, TimeoutError, HTTPException) as error:
                raise self._unreachable(error) from None

    def _connect(self) -> HTTPConnection:
        # Not urllib, which would send health data and the token through $http_proxy.
        try:
            address = urlsplit(self.url)
            kind = HTTPSConnection if address.scheme == "https" else HTTPConnection
            connection = kind(address.netloc, timeout=self._timeout_s)
            connection.connect()
        except (OSError, HTTPException, ValueError, OverflowError) as error:
            raise self._unreachable(error) from None
        return connection

    def _decode(self, response: HTTPResponse) -> Any:
        try:
            return json.loads(response.read() or "null")
        except ValueError:
            raise EdgeAdaptError(
                f"{self.url} answered {response.status} {response.reason}, and not in JSON. "
                "Check that it is edgeadapt's address, and the daemon's log."
            ) from None

    def _refusal(self, response: HTTPResponse) -> EdgeAdaptError:
        answer = self._decode(response)
        detail = answer.get("detail") if isinstance(answer, dict) else None
        return _ERRORS.get(response.status, EdgeAdaptError)(detail or response.reason)

    def _unreachable(self, error: Exception) -> EdgeAdaptError:
        return EdgeAdaptError(
            f"No answer from a daemon at {self.url} ({getattr(error, 'strerror', None) or error}). "
            "Start it with `edgeadapt serve` or `sudo systemctl start edgeadapt`, or give --url."
        )
