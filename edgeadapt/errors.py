"""Errors meant for people: each message names the cause and the remedy."""


class EdgeAdaptError(Exception):
    """Shown as one message, with no traceback."""


class CalibrationRefused(EdgeAdaptError):
    """The readings cannot support a calibration. Whatever was in force stays in force."""


class NotFound(EdgeAdaptError):
    """No sensor, model, wearing or calibration goes by that name."""


class Busy(EdgeAdaptError):
    """The request is sound, and may succeed later."""
