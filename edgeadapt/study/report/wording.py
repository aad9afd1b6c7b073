"""Figures and verdicts in the words of the printed report."""

from collections.abc import Collection

from edgeadapt.angle.joints import Joint
from edgeadapt.messages import counted, duration
from edgeadapt.store.tables.calibrations import StoredCalibration
from edgeadapt.store.tables.plans import Plan
from edgeadapt.study.report.contents import Section
from edgeadapt.study.report.statistics import FEWEST_CHECKS_FOR_LIMITS, Agreement
from edgeadapt.study.summary import Figures

ABSENT = "\N{EN DASH}"
CLOCK_MARKS = {"set": "", "corrected": " †", "unset": " ‡"}
CLOCK_NOTES = {
    "corrected": "† Recorded before the clock was set. The time was corrected once it had been.",
    "unset": "‡ Recorded before the clock was set. The date and time may be wrong by any amount. "
    "The trend leaves such days out, if two others remain.",
}
BAND_LABELS = ("under 30°", "30° to 60°", "60° to 90°", "90° to 120°", "over 120°")
OUTCOMES = {
    "done": "done",
    "unverified": "done, but not on a measured scale",
    "partly": "partly done",
    "missed": "missed",
    "open": "so far",
}


def glossary(joints: Collection[Joint]) -> dict[str, str]:
    limb = " or ".join(sorted({each.limb for each in joints})) or "limb"
    return {
        "Flexion": f"The clinical angle: 0° is a straight {limb}.",
        "Min, max": "The angles that at least three bends reached, or most of them if there were "
        "under four. Rest, wear time and a stray spike do not move them. With no bends there is "
        "no range.",
        "Error": "How far either end of the range may be from the truth, nine times in ten.",
        "Scale": "Measured, stated or posed: the calibration was given real angles. Remembered: it "
        "followed the wearer's earlier measurements. Inferred: it had to assume how far the "
        f"{limb} moved, so it is no measurement. A range comes from the best scale that has bends.",
        "Missing": "The share of the time after calibration with no estimate, from lost samples or "
        "an unusable signal.",
    }


def degrees(value: float | None, prefix: str = "") -> str:
    return ABSENT if value is None else f"{prefix}{round(value)}°".replace("-", "\N{MINUS SIGN}")


def signed(value_deg: float) -> str:
    return degrees(value_deg, "+" if round(value_deg) > 0 else "")


def printed_range_deg(figures: Figures) -> int | None:
    """The difference of the ends as they are printed, so that the three agree."""
    if figures.flexion_min_deg is None or figures.flexion_max_deg is None:
        return None
    return round(figures.flexion_max_deg) - round(figures.flexion_min_deg)


def ends(figures: Figures) -> str:
    return f"{degrees(figures.flexion_min_deg)} to {degrees(figures.flexion_max_deg)}"


def percent(share: float | None) -> str:
    return ABSENT if share is None else f"{share:.1%}"


def plan_words(plan: Plan) -> str:
    hold = f", held {plan.hold_s:g} s" if plan.hold_s else ""
    zone = f"{degrees(plan.low_deg)} to {degrees(plan.high_deg)}"
    return f"{counted(plan.sets_per_day, 'set')} of {plan.repetitions}, at {zone}{hold}"


def calibration_words(calibration: StoredCalibration, corrected_by: int | None) -> str:
    undone = ", undone" if calibration.undone else ""
    words = [f"Calibration {calibration.id}, {calibration.model}{undone}: {calibration.verdict}"]
    if (snr_db := calibration.lowest_snr_db) is not None:
        words.append(f"Signal to noise: {snr_db:.0f} dB or more.")
    if corrected_by:
        words.append(f"It conflicts with calibration {corrected_by}, so no range is taken from it.")
    return " ".join(words)


def copy_words(section: Section) -> str:
    later = " and ".join(sorted(set(section.also_in.values())))
    return (
        f"{section.device} is a copy of the same store as {later}, so the days that they share "
        "appear twice. Name only the latest backup from each Pi."
    )


def unassigned_words(section: Section) -> tuple[str, str]:
    seconds = sum(each.end_s - each.start_s for each in section.unassigned)
    numbers = ", ".join(str(each.id) for each in section.unassigned)
    return f"{duration(seconds)} next to this wearer's time has no wearer", (
        f"It is not counted here. If it is theirs, assign it to them: wearing {numbers}."
    )


def agreement_words(agreement: Agreement) -> str:
    limits = f"limits of agreement need {FEWEST_CHECKS_FOR_LIMITS} readings"
    if agreement.limits_deg:
        limits = "95% limits of agreement {} to {}".format(*map(signed, agreement.limits_deg))
    return (
        f"{agreement.scale_source.capitalize()} scale, {counted(agreement.checks, 'reading')}: "
        f"bias {signed(agreement.bias_deg)}; {limits}."
    )


def trend_words(section: Section) -> tuple[str, str]:
    """A headline, and the reasoning under it."""
    trend = section.trend
    if trend is None:
        return "No trend yet", "It takes two days with bends."
    fit = (
        f"{signed(trend.change_deg)} ± {degrees(trend.margin_deg)} from {trend.first:%-d %b} to "
        f"{trend.last:%-d %b}, by a line through {trend.days} days"
    )
    if trend.verdict == "scale_inferred":
        return "The change in range cannot be read as recovery or decline", (
            f"It is {fit}, but fewer than two days have a measured scale. To follow recovery, "
            "calibrate with a phone, or with a range read from a goniometer."
        )
    headline, unsure = f"The range of {section.joint.name} flexion {trend.verdict}", ""
    if trend.verdict == "within_error":
        headline = "These days cannot tell whether the range changed"
        change, margin = round(trend.change_deg), round(trend.margin_deg)
        unsure = f" Anything from {signed(change - margin)} to {signed(change + margin)} fits them."
    unassigned = " These wearings may be of different people." if section.wearer is None else ""
    return headline, (
        f"{fit} with a {trend.scale} scale.{unsure} The margin covers the error of each range's "
        f"ends, and the scatter between days.{unassigned}"
    )
