"""Telling systemd how the service is: see sd_notify(3). Outside a unit this does nothing."""

import logging
import os
import socket

# More than the customary two, so that one feed that is late or lost kills nothing.
FEEDS_PER_DEADLINE = 4

_log = logging.getLogger(__name__)


def notify(state: str) -> None:
    """Send a state such as READY=1, WATCHDOG=1 or STOPPING=1. Never blocks."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    if address.startswith("@"):
        address = "\0" + address[1:]
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.setblocking(False)
            sender.sendto(state.encode(), address)
    except OSError as error:
        _log.warning("Could not tell systemd %s: %s", state, error)


def watchdog_interval_s() -> float | None:
    """How often to send WATCHDOG=1, or None if no watchdog is set for this process."""
    own_pid = str(os.getpid())
    deadline_us = os.environ.get("WATCHDOG_USEC")
    if not deadline_us or os.environ.get("WATCHDOG_PID", own_pid) != own_pid:
        return None
    return int(deadline_us) / 1e6 / FEEDS_PER_DEADLINE
