"""Stopping a long computation from another thread. Loops call `stop_if_cancelled` at each step."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event

from edgeadapt.errors import EdgeAdaptError

_cancelled: ContextVar[Event | None] = ContextVar("cancelled", default=None)


@contextmanager
def cancelled_by(event: Event) -> Iterator[None]:
    token = _cancelled.set(event)
    try:
        yield
    finally:
        _cancelled.reset(token)


def stop_if_cancelled() -> None:
    event = _cancelled.get()
    if event is not None and event.is_set():
        raise EdgeAdaptError("The computation was cancelled.")
