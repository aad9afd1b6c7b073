"""What the daemon uses of its board: as JSON, and for Prometheus."""

from dataclasses import asdict, dataclass

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from edgeadapt.api.context import DaemonDep
from edgeadapt.daemon.readings import unix_time
from edgeadapt.host.resources import CalibrationCost, ResourceSample

router = APIRouter(tags=["resources"])


@dataclass(frozen=True, slots=True)
class DatedSample(ResourceSample):
    time: float


@dataclass(frozen=True, slots=True)
class DatedCost(CalibrationCost):
    time: float


@dataclass(frozen=True, slots=True)
class Resources(DatedSample):
    board: str
    compute_threads: int
    memory_budget_mb: int
    calibrations: list[DatedCost]


@dataclass(frozen=True, slots=True)
class ResourceHistory:
    samples: list[DatedSample]


@router.get("/v1/resources")
async def resources(daemon: DaemonDep) -> Resources:
    """The latest sample, and the cost of the last 50 calibrations. Unknown values are null."""
    monitor = daemon.resources
    latest = monitor.latest()
    return Resources(
        **asdict(latest),
        time=unix_time(latest.monotonic_s),
        board=monitor.board.name,
        compute_threads=monitor.board.compute_threads,
        memory_budget_mb=monitor.board.memory_budget_mb,
        calibrations=[
            DatedCost(**asdict(cost), time=unix_time(cost.monotonic_s))
            for cost in monitor.calibrations()
        ],
    )


@router.get("/v1/resources/history")
async def resource_history(daemon: DaemonDep) -> ResourceHistory:
    """A sample every 5 s for the last hour, oldest first."""
    return ResourceHistory(
        [
            DatedSample(**asdict(sample), time=unix_time(sample.monotonic_s))
            for sample in daemon.resources.history()
        ]
    )


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(daemon: DaemonDep) -> PlainTextResponse:
    """Resources, links, losses and calibrations, for Prometheus. No wearer and no reading."""
    # Imported here so that a daemon that is never scraped does not pay its memory.
    from edgeadapt.api.metrics import MEDIA_TYPE, render_metrics

    text = render_metrics(daemon.status(), daemon.resources)
    return PlainTextResponse(text, media_type=MEDIA_TYPE)
