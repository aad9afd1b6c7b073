"""What a report says, before it is laid out."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta, tzinfo
from typing import Literal

from edgeadapt.angle.joints import Joint, joint_named
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.store.backup import store_identity
from edgeadapt.store.clock import Stretch, Timeline
from edgeadapt.store.database import Database
from edgeadapt.store.ownership import find_unassigned
from edgeadapt.store.selection import Selection, local, midnight
from edgeadapt.store.tables.calibrations import StoredCalibration
from edgeadapt.store.tables.checks import Check, checks_of
from edgeadapt.store.tables.markers import Marker, find_markers
from edgeadapt.store.tables.plans import Plan, plan_at, plan_changes
from edgeadapt.store.tables.values import END_S, read_counter
from edgeadapt.store.tables.wearings import StoredWearing, count_holds, find_wearings
from edgeadapt.study.report.statistics import Trend, fit_trend
from edgeadapt.study.summary import Figures, Tally, WearingTallier, figures

MAX_WEARINGS = 5000
MAX_PLAN_DAYS = 1000
_DAY = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class WearingLine:
    id: int
    start: float
    end: float
    calibrations: Sequence[StoredCalibration]
    """Those that were accepted."""
    corrected_by: Mapping[int, int]
    figures: Figures


@dataclass(frozen=True, slots=True)
class PlanDay:
    plan: Plan
    done: int
    unverified: int
    """Counted on an inferred scale, so the zone may not really have been reached."""
    is_over: bool

    @property
    def sets_done(self) -> int:
        return self.done // self.plan.repetitions

    @property
    def not_done(self) -> int:
        return max(0, self.plan.daily_repetitions - self.done - self.unverified)

    @property
    def outcome(self) -> Literal["done", "unverified", "partly", "missed", "open"]:
        if not self.not_done:
            return "done" if self.done >= self.plan.daily_repetitions else "unverified"
        return "open" if not self.is_over else "partly" if self.done + self.unverified else "missed"


@dataclass(slots=True)
class Section:
    """One wearer, sensor and side. Simulated wearings are never pooled with real ones."""

    device: str
    wearer: str | None
    sensor: str | None
    """None for a wearer who had a plan and wore nothing."""
    joint: Joint
    side: str | None = None
    simulated: bool = False
    total: Figures = field(default_factory=lambda: figures([]))
    days: dict[date, Figures] = field(default_factory=dict)
    """In order. Those on which a plan was missed are among them."""
    done: Counter[date] = field(default_factory=Counter)
    unverified: Counter[date] = field(default_factory=Counter)
    plan_days: dict[date, PlanDay] = field(default_factory=dict)
    wearings: list[WearingLine] = field(default_factory=list)
    markers: list[Marker] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    unassigned: list[StoredWearing] = field(default_factory=list)
    """Wearings with no wearer, next to theirs."""
    trend: Trend | None = None
    also_in: dict[date, str] = field(default_factory=dict)
    """For each day that a later copy of the same store holds too, that copy's `device`."""

    @property
    def has_angles(self) -> bool:
        return bool(self.total.band_s)


@dataclass(frozen=True, slots=True)
class Report:
    made: float
    zone: tzinfo | None
    sections: Sequence[Section]
    loose_markers: Sequence[Marker]
    """Those of no section."""
    first_days: Mapping[str | None, date]
    """Each wearer's day 1, whatever dates were chosen."""
    store: str
    """The same for a store and its backups."""
    ran_until_s: float
    devices: int = 1


def build_report(db: Database, selection: Selection, device: str) -> Report:
    return _Builder(db, selection, device).report()


def pooled(reports: Sequence[Report]) -> Report:
    """A name stands for the same wearer in every store."""
    holders: dict[object, str] = {}
    for report in sorted(reports, key=lambda each: -each.ran_until_s):
        for each in report.sections:
            whose = (report.store, each.wearer, each.sensor, each.side, each.simulated)
            for day in each.days:
                if (holder := holders.setdefault((whose, day), each.device)) != each.device:
                    each.also_in[day] = holder
    firsts = sorted(((d, n) for r in reports for n, d in r.first_days.items()), reverse=True)
    return replace(
        reports[0],
        sections=[section for each in reports for section in each.sections],
        loose_markers=[marker for each in reports for marker in each.loose_markers],
        first_days={name: day for day, name in firsts},
        devices=len(reports),
    )


class _Builder:
    def __init__(self, db: Database, selection: Selection, device: str) -> None:
        self._db, self._selection, self._device = db, selection, device
        self._timeline, self._zone = Timeline(db), selection.zone
        self._all_wearings = find_wearings(db, self._timeline, Selection())
        planned = [row[0] for row in db.execute("SELECT DISTINCT wearer FROM plans")]
        self._plans = {name: plan_changes(db, name) for name in planned}
        self._checked = {row[0] for row in db.execute("SELECT wearing_id FROM checks")}

    def report(self) -> Report:
        selection = self._selection
        wearings = find_wearings(self._db, self._timeline, selection)
        if len(wearings) > MAX_WEARINGS:
            raise EdgeAdaptError(
                f"A report covers at most {MAX_WEARINGS:,} wearings. Choose a wearer or fewer days."
            )
        groups = defaultdict(list)
        for each in wearings:
            source, signal = each.source, each.source.signal
            key = (each.wearer, source.sensor, joint_named(signal.joint), signal.side)
            groups[*key, source.simulated].append(each)
        sections = [self._filled(Section(self._device, *key), each) for key, each in groups.items()]
        for wearer in self._plans:
            if selection.wearing is None and selection.wearer in (None, wearer):
                self._add_plan(wearer, sections)
        if selection.wearing is None:
            self._add_unassigned(sections)
        sections.sort(
            key=lambda s: (s.simulated, not s.wearer, s.wearer, s.sensor or "", s.side or "")
        )
        loose = self._place_markers(sections)
        origin = store_identity(self._db), read_counter(self._db, END_S)
        return Report(time.time(), self._zone, sections, loose, self._first_days(), *origin)

    def _filled(self, section: Section, wearings: Sequence[StoredWearing]) -> Section:
        selection, by_day = self._selection, defaultdict[date, list[Tally]](list)
        for wearing in wearings:
            tallier, tallies = WearingTallier(self._db, self._timeline, wearing), []
            parts = list(wearing.parts(self._timeline, selection))
            for day, part in (each for whole in parts for each in self._cut_at_midnight(whole)):
                tallies.append(tallier.tally(part))
                by_day[day].append(tallies[-1])
                if wearing.wearer in self._plans:
                    holds, inferred = count_holds(self._db, wearing, part)
                    section.done[day] += holds - inferred
                    section.unverified[day] += inferred
            span = parts[0].start_s + parts[0].offset_s, parts[-1].end_s + parts[-1].offset_s
            accepted = [each for each in tallier.calibrations if each.outcome == "accepted"]
            line = WearingLine(wearing.id, *span, accepted, tallier.corrected_by, figures(tallies))
            section.wearings.append(line)
            if wearing.id in self._checked:
                checks = checks_of(self._db, self._timeline, wearing)
                section.checks += [c for c in checks if selection.start <= c.time < selection.end]
        section.days = {day: figures(tallies) for day, tallies in sorted(by_day.items())}
        section.total = figures([tally for tallies in by_day.values() for tally in tallies])
        section.trend = fit_trend(section.days)
        return section

    def _add_plan(self, wearer: str, sections: list[Section]) -> None:
        """Once for each side, with the work of all that side's sensors, in its latest section."""
        plans, today = self._plans_by_day(wearer)
        limbs: dict[tuple[str | None, bool], list[Section]] = defaultdict(list)
        for each in sections:
            if each.wearer == wearer and each.has_angles:
                limbs[each.side, each.simulated].append(each)
        for plan in set(plans.values()):
            if not any(plan.suits(side) for side, _ in limbs) and not self._selection.sensor:
                sections.append(Section(self._device, wearer, None, joint_named(None), plan.side))
                limbs[plan.side, False].append(sections[-1])
        for (side, _), worn in limbs.items():
            section = max(worn, key=lambda each: max(each.days, default=date.min))
            section.plan_days = {
                day: PlanDay(
                    plan,
                    sum(each.done[day] for each in worn),
                    sum(each.unverified[day] for each in worn),
                    is_over=day < today,
                )
                for day, plan in plans.items()
                if plan.suits(side)
            }
            days = dict.fromkeys(section.plan_days, figures([])) | section.days
            section.days = dict(sorted(days.items()))

    def _plans_by_day(self, wearer: str) -> tuple[dict[date, Plan], date]:
        """The plan at the end of each day, up to the last day that the daemon ran."""
        changes, selection = self._plans[wearer], self._selection
        ran_until = self._timeline.unix(read_counter(self._db, END_S))
        today = self._day(max(ran_until, *(each.since for each in changes)))
        last = (
            today if selection.end > midnight(today, self._zone) else self._day(selection.end - 1)
        )
        first = self._day(max(selection.start, min(each.since for each in changes)))
        count = min((last - first).days + 1, MAX_PLAN_DAYS)
        days = (last - index * _DAY for index in reversed(range(count)))
        plans = {day: plan_at(changes, midnight(day + _DAY, self._zone)) for day in days}
        return {day: plan for day, plan in plans.items() if plan}, today

    def _add_unassigned(self, sections: Sequence[Section]) -> None:
        by_id = {each.id: each for each in self._all_wearings}
        for each in find_unassigned(self._timeline, self._all_wearings):
            if any(by_id[each.wearing].parts(self._timeline, self._selection)):
                for section in sections:
                    if section.wearer in each.neighbours and section.sensor == each.sensor:
                        section.unassigned.append(by_id[each.wearing])

    def _place_markers(self, sections: Sequence[Section]) -> list[Marker]:
        """Returns those that have no place."""
        loose: list[Marker] = []
        holding = {line.id: section for section in sections for line in section.wearings}
        for marker in find_markers(self._db, self._timeline, self._selection):
            theirs = (each for each in sections if marker.wearer and each.wearer == marker.wearer)
            section = holding.get(marker.wearing or 0) or next(theirs, None)
            (section.markers if section else loose).append(marker)
        return loose

    def _first_days(self) -> dict[str | None, date]:
        """A date from an unset clock counts only for want of any other."""
        starts = [(False, each[0].since, name) for name, each in self._plans.items()]
        for wearing in self._all_wearings:
            if wearing.wearer is not None:
                stretch = self._timeline.at(wearing.start_s)
                is_unset = stretch.state == "unset"
                starts.append((is_unset, wearing.start_s + stretch.offset_s, wearing.wearer))
        firsts = {name: unix_s for _, unix_s, name in sorted(starts, reverse=True)}
        return {name: self._day(unix_s) for name, unix_s in firsts.items()}

    def _day(self, unix_s: float) -> date:
        return local(unix_s, self._zone).date()

    def _cut_at_midnight(self, part: Stretch) -> Iterator[tuple[date, Stretch]]:
        # Rounded, or a part that was cut at a midnight might begin just before it.
        day, start_s = self._day(round(part.start_s + part.offset_s, 3)), part.start_s
        while True:
            end_s = min(part.end_s, midnight(day + _DAY, self._zone) - part.offset_s)
            yield day, Stretch(start_s, end_s, part.offset_s, part.state)
            if end_s >= part.end_s:
                return
            day, start_s = day + _DAY, end_s
