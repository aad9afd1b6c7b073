"""Whether a sensor sends at the rate that its config states. Models count time in samples."""

TOLERANCE = 1.25
# Tighter, so that a sensor on the very edge does not come and go.
_RECOVERED_SHARE = 0.97
# Just after a pause the measured rate rests on few arrivals, which a congested radio can sway.
_PATIENCE_S = 3.0


class RateCheck:
    def __init__(self, stated_hz: float) -> None:
        self.complaint = ""
        """The cause and the remedy. Empty while the rate is right, or not yet known."""
        self._stated_hz = stated_hz
        self._off_since_s: float | None = None

    def note(self, measured_hz: float | None, now_s: float) -> None:
        """`measured_hz` takes in the samples that are known to be lost."""
        ratio = measured_hz / self._stated_hz if measured_hz else 1.0
        if max(ratio, 1 / ratio) <= TOLERANCE * (_RECOVERED_SHARE if self.complaint else 1):
            self.complaint, self._off_since_s = "", None
        elif self._off_since_s is None:
            self._off_since_s = now_s
        elif not self.complaint and now_s - self._off_since_s >= _PATIENCE_S:
            self.complaint = (
                f"It sends about {measured_hz:.0f} samples a second, but rate_hz is "
                f"{self._stated_hz:g}. Correct rate_hz, or the sensor's rate or baud rate."
            )
