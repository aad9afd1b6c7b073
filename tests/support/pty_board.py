"""A stand-in for a board on a serial port: a pseudo-terminal behind a symbolic link."""

import os
import random
import select
import termios
import threading
import time
import tty
from contextlib import suppress
from pathlib import Path

from tests.support.playlist import Playlist

_TICK_S = 0.004
_BOOT_S = 0.3
_UNSET_SPEED = termios.B50


class PtyBoard:
    """Use as a context manager. It boots each time that the port is opened, as an Arduino does.

    At any baud rate but its own, it sends noise. With `starts_on`, it waits for that command.
    """

    def __init__(self, path, baud=115_200, banner=b"", starts_on=b""):
        self.path = Path(path)
        self.received = b""
        self._speed = getattr(termios, f"B{baud}")
        self._banner = banner
        self._starts_on = starts_on
        self._playlist = Playlist()
        self._lock = threading.Lock()
        self._master = self._opened_s = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self.plug()
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._thread.join()
        self.unplug()

    def stream(self, frames, rate_hz, repeat=False):
        """Queue frames, to go at `rate_hz` once the port is open."""
        with self._lock:
            self._playlist.add(frames, rate_hz, repeat)

    def stop(self):
        with self._lock:
            self._playlist.clear()

    @property
    def played(self):
        return self._playlist.played

    @property
    def remaining(self):
        with self._lock:
            return self._playlist.remaining

    def lose_power(self):
        """Forget the start command, while the port stays open."""
        with self._lock:
            self.received = b""

    def plug(self, path=None):
        with self._lock:
            self.path = Path(path or self.path)
            self._master, slave = os.openpty()
            os.set_blocking(self._master, False)
            tty.setraw(slave)
            settings = termios.tcgetattr(slave)
            settings[4:6] = _UNSET_SPEED, _UNSET_SPEED
            termios.tcsetattr(slave, termios.TCSANOW, settings)
            self.path.symlink_to(os.ttyname(slave))
            os.close(slave)

    def unplug(self):
        with self._lock:
            if self._master is not None:
                self.path.unlink()
                os.close(self._master)
            self._master = self._opened_s = None
            self.received = b""

    def _run(self):
        unsent, has_booted = b"", False
        while not self._closing.wait(_TICK_S):
            with self._lock:
                was_booted, has_booted = has_booted, self._poll()
                if has_booted and not was_booted:
                    unsent = self._banner
                listening = has_booted and self._starts_on in self.received
                frames = self._playlist.due(time.monotonic(), listening)
                unsent += b"".join(frames) if listening else b""
                if has_booted and unsent:
                    unsent = unsent[self._write(unsent) :]

    def _poll(self):
        """Whether the port has been open, and set up, for long enough to boot."""
        if self._master is None:
            return False
        poll = select.poll()
        poll.register(self._master)
        is_closed = any(events & select.POLLHUP for _, events in poll.poll(0))
        if is_closed or termios.tcgetattr(self._master)[5] == _UNSET_SPEED:
            self._opened_s = None
            return False
        with suppress(OSError):
            self.received += os.read(self._master, 4096)
        self._opened_s = self._opened_s or time.monotonic()
        return time.monotonic() - self._opened_s > _BOOT_S

    def _write(self, data):
        if termios.tcgetattr(self._master)[5] != self._speed:
            data = random.Random(data).randbytes(len(data))
        try:
            return os.write(self._master, data)
        except OSError:
            return 0
