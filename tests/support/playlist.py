"""The frames that a stand-in sensor has yet to send, and when each is due."""

from collections import deque


class Playlist:
    """Like a real sensor, once started it keeps time whether or not anyone is listening."""

    def __init__(self):
        self.played = 0
        self._tracks = deque()
        self._position = 0
        self._next_s = None

    def add(self, frames, rate_hz, repeat):
        """Follows on without a break. A repeating track gives way when it next comes to its end."""
        self._tracks.append((frames, 1 / rate_hz, repeat))

    def clear(self):
        self._tracks.clear()
        self._position, self._next_s = 0, None

    @property
    def remaining(self):
        return sum(len(frames) for frames, _, _ in self._tracks) - self._position

    def due(self, now_s, listening):
        if self._next_s is None and listening:
            self._next_s = now_s
        due = []
        while self._tracks and self._next_s is not None and self._next_s <= now_s:
            frames, period_s, repeat = self._tracks[0]
            due.append(frames[self._position])
            self._next_s += period_s
            self._position = (self._position + 1) % len(frames)
            if self._position == 0 and (len(self._tracks) > 1 or not repeat):
                self._tracks.popleft()
        if not self._tracks:
            self._next_s = None
        self.played += len(due)
        return due
