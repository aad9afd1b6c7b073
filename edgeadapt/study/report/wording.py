"""Figures and verdicts in the words of the printed report."""

from edgeadapt.store.tables.calibrations import StoredCalibration
from edgeadapt.study.report.contents import Section

ABSENT = "\N{EN DASH}"
CLOCK_MARKS = {"set": "", "corrected": " †", "unset": " ‡"}
CLOCK_NOTES = {
    "corrected": "† Recorded before the clock was set. The time was corrected once it had been.",
    "unset": "‡ Recorded before the clock was set. The date and time may be wrong by any amount. "
    "The trend leaves such days out, if two others remain.",
}
BAND_LABELS = ("under 30°", "30° to 60°", "60° to 90°", "90° to 120°", "over 120°")
GLOSSARY = {
    "Flexion": "The clinical angle: 0° is a straight arm.",
    "Minimum, maximum": "The angles that at least three bends reached.",
    "Uncertainty": "The model's own estimate of its error, averaged over the time. About nine "
    "true angles in ten should lie within it.",
    "Scale": "Stated or posed: the calibration was given real angles. Inferred: it had to assume "
    "how far the arm moved, so a limited range can read too wide. "
    "Where a day or a wearing has both, its range comes from the stated or posed part alone.",
    "Missing": "The share of the time after calibration with no estimate, from lost samples or "
    "an unusable signal.",
}


def degrees(value: float | None, prefix: str = "") -> str:
    return ABSENT if value is None else f"{prefix}{round(value)}°".replace("-", "\N{MINUS SIGN}")


def percent(share: float | None) -> str:
    return ABSENT if share is None else f"{share:.1%}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes:02} min" if hours else f"{minutes} min"


def calibration_words(calibration: StoredCalibration) -> str:
    undone = ", undone" if calibration.undone else ""
    words = [f"Calibration {calibration.id}, {calibration.model}{undone}: {calibration.verdict}"]
    if (snr_db := calibration.lowest_snr_db) is not None:
        words.append(f"Signal to noise: {snr_db:.0f} dB or more.")
    return " ".join(words)


def trend_words(section: Section) -> tuple[str, str]:
    """A headline, and the reasoning under it."""
    trend = section.trend
    if trend is None:
        return "No trend yet", "It takes two days with angles."
    change = degrees(trend.change_deg, "+" if trend.change_deg >= 0 else "")
    fit = (
        f"{change} ± {degrees(trend.margin_deg)} from {trend.first:%-d %b} to "
        f"{trend.last:%-d %b}, by a line through {trend.days} days"
    )
    if trend.verdict == "scale_inferred":
        return "The change in range cannot be read as recovery or decline", (
            f"It is {fit}, but fewer than two days have a stated or posed scale. To follow "
            "recovery, calibrate with a range or poses read from a goniometer."
        )
    if trend.verdict == "within_error":
        headline = "No change in range beyond calibration error"
    else:
        headline = f"The range of flexion {trend.verdict}"
    unassigned = " These wearings may be of different people." if section.wearer is None else ""
    return headline, (
        f"{fit} with a stated or posed scale. The margin covers calibration error and the "
        f"scatter between days.{unassigned}"
    )
