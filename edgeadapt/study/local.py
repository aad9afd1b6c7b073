"""All that a user can ask of stored data, answered from a state folder or a backup.

The daemon's routes call these same methods, and `cli.stored.RemoteData` mirrors them over HTTP.
Reports and exports are imported on first use, to keep the daemon small and quick to start.
"""

import re
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import IO, Any

from pydantic import TypeAdapter, ValidationError

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.kinds import Json
from edgeadapt.names import PlainName, as_known
from edgeadapt.store import backup, database
from edgeadapt.store.clock import Timeline
from edgeadapt.store.database import Database
from edgeadapt.store.erasure import Eraser
from edgeadapt.store.exercise import recount_holds
from edgeadapt.store.ownership import assign_wearer, existing_wearer, known_wearers, split_wearing
from edgeadapt.store.selection import Selection, local, parse_time, select
from edgeadapt.store.tables import checks, markers, plans
from edgeadapt.store.tables.values import read_counter, set_counter
from edgeadapt.store.tables.wearings import find_wearings
from edgeadapt.study.listing import list_wearers, list_wearings

_PIECE_BYTES = 200_000


@dataclass(frozen=True, slots=True)
class Download:
    """The request has been checked. The store is read as the pieces are taken."""

    name: str
    media_type: str
    pieces: Generator[bytes, None, None]
    warnings: Sequence[str] = ()

    def save(self, file: IO[bytes]) -> None:
        file.writelines(self.pieces)


class LocalData:
    """`chosen` is what `select` takes. `others` are pooled with `place` in a report."""

    def __init__(self, place: Path, others: Sequence[Path] = ()) -> None:
        self.place, self._others = place, others
        self._devices = _device_names([place, *others])

    def reading(self) -> AbstractContextManager[Database]:
        return database.reading(self.place)

    def editing(self) -> AbstractContextManager[Database]:
        return database.editing(self.place)

    def new_wearing_id(self, db: Database) -> int:
        set_counter(db, "wearing", number := read_counter(db, "wearing") + 1)
        return number

    def wearers(self) -> list[Json]:
        with self.reading() as db:
            return [asdict(each) for each in list_wearers(db)]

    def wearings(self, limit: int, before: int | None = None, **chosen: Any) -> list[Json]:
        with self.reading() as db:
            return [asdict(each) for each in list_wearings(db, _select(db, chosen), limit, before)]

    def markers(self, limit: int, **chosen: Any) -> list[Json]:
        with self.reading() as db:
            found = markers.find_markers(db, Timeline(db), _select(db, chosen))
        return [asdict(each) for each in found[-limit:]]

    def assign(self, wearing: int, wearer: str | None, new_wearer: bool) -> Json:
        with self._changing() as db:
            wearer = None if wearer is None else _named(db, wearer, new_wearer)
            assign_wearer(db, wearing, wearer)
        return {"wearer": wearer}

    def split(self, wearing: int, time: str, wearer: str | None, new_wearer: bool) -> Json:
        with self._changing() as db:
            wearer = None if wearer is None else _named(db, wearer, new_wearer)
            later = split_wearing(db, wearing, parse_time(time), self.new_wearing_id, wearer)
        return {"wearings": [wearing, later]}

    def trim(self, wearing: int, start: str | None, end: str | None) -> Json:
        if start is None and end is None:
            raise EdgeAdaptError("Give a new start, a new end, or both.")
        kept = select(start=start, end=end)
        with self._changing() as db:
            cut_off = [
                split_wearing(db, wearing, unix_s, self.new_wearing_id, later=later)
                for given, unix_s, later in ((start, kept.start, False), (end, kept.end, True))
                if given is not None
            ]
        return {"wearings": [wearing, *cut_off]}

    def erasure(self, wearer: str, sensors: str) -> Json:
        """What `erase` would remove."""
        with self.reading() as db:
            return asdict(Eraser(db, self.place, wearer, _listed(sensors)).preview())

    def erase(self, wearer: str, sensors: str) -> Json:
        with self.editing() as db:
            return asdict(Eraser(db, self.place, wearer, _listed(sensors)).erase())

    def mark(self, note: str, time: str | None, sensor: str | None, wearer: str | None) -> Json:
        note, unix_s = markers.checked_note(note), _time_or_now(time)
        with self._changing() as db:
            wearer = None if wearer is None else existing_wearer(db, wearer)
            markers.add_marker(db, note, unix_s, sensor, wearer)
        return {"time": unix_s, "note": note}

    def check(self, flexion_deg: float, time: str | None, sensor: str | None) -> Json:
        unix_s = _time_or_now(time)
        with self._changing() as db:
            return asdict(checks.add_check(db, flexion_deg, unix_s, Selection(sensor)))

    def remove_check(self, number: int) -> None:
        with self._changing() as db:
            checks.remove_check(db, number)

    def plan(self, wearer: str) -> Json | None:
        with self.reading() as db:
            plan = plans.current_plan(db, _spelling(db, wearer))
        return asdict(plan) if plan else None

    def set_plan(self, wearer: str, start: str | None, new_wearer: bool, **terms: Any) -> Json:
        plan, since = plans.Plan(**terms), _time_or_now(start)
        if since > time.time() + 1:
            raise EdgeAdaptError(
                "A plan is in force at once, so its start cannot be in the future."
            )
        with self._changing() as db:
            plans.set_plan(db, wearer := _named(db, wearer, new_wearer), plan, since)
            if start is not None:
                for each in find_wearings(db, Timeline(db), Selection(wearer=wearer, start=since)):
                    recount_holds(db, each.id)
        return asdict(plan)

    def end_plan(self, wearer: str) -> None:
        with self._changing() as db:
            plans.set_plan(db, existing_wearer(db, wearer), None, time.time())

    def report(self, format: str, **chosen: Any) -> Download:
        from edgeadapt.study.report.contents import build_report, pooled
        from edgeadapt.study.report.page import report_html
        from edgeadapt.study.report.table import report_csv
        from edgeadapt.study.report.wording import copy_words

        stores = zip([self, *map(LocalData, self._others)], self._devices, strict=True)
        reports, is_known = [], chosen.get("wearer") is None
        for data, device in stores:
            with data.reading() as db:
                selection = _select(db, chosen)
                is_known = is_known or selection.wearer in known_wearers(db)
                if not is_known and device == self._devices[-1]:
                    existing_wearer(db, chosen["wearer"])  # A misspelt name is no empty report.
                reports.append(build_report(db, selection, device))
                name = _named_for(db, selection, f"report.{format}")
        report = pooled(reports)
        text = (report_csv if format == "csv" else report_html)(report)
        warnings = dict.fromkeys(copy_words(each) for each in report.sections if each.also_in)
        return Download(name, f"text/{format}", (piece for piece in [text.encode()]), [*warnings])

    def export(self, **chosen: Any) -> Download:
        from edgeadapt.study.export import plan_export, write_export

        with self.reading() as db:
            selection = _select(db, chosen)
            export = plan_export(db, Timeline(db), selection)
            what = f"wearing-{selection.wearing}" if selection.wearing else export.source.sensor
            name = _named_for(db, replace(selection, sensor=export.source.sensor), f"{what}.csv")
        return Download(name, "text/csv", self._read_lazily(lambda db: write_export(db, export)))

    def archive(self, wearer: str, timezone: str | None) -> Download:
        from edgeadapt.study.archive import write_archive

        with self.reading() as db:
            selection = select(wearer=existing_wearer(db, wearer), timezone=timezone)
            name = _named_for(db, selection, "all.zip")
        pieces = self._read_lazily(lambda db: write_archive(db, selection, self._devices[0]))
        return Download(name, "application/zip", pieces)

    def backup(self, scratch_dir: Path) -> Download:
        copy = backup.open_copy(self.place, scratch_dir)

        def pieces() -> Generator[bytes, None, None]:
            with copy:
                yield from iter(lambda: copy.read(_PIECE_BYTES), b"")

        return Download("backup.db", "application/vnd.sqlite3", pieces())

    @contextmanager
    def _changing(self) -> Iterator[Database]:
        with self.editing() as db, database.transaction(db):
            yield db

    def _read_lazily(
        self, read: Callable[[Database], Iterable[bytes]]
    ) -> Generator[bytes, None, None]:
        with self.reading() as db:
            yield from read(db)


def _listed(names: str) -> list[str]:
    return [name.strip() for name in names.split(",") if name.strip()]


def _time_or_now(text: str | None) -> float:
    return round(time.time(), 3) if text is None else parse_time(text)


def _spelling(db: Database, name: str) -> str:
    return as_known(name, known_wearers(db), is_new=True)


def _select(db: Database, chosen: Json) -> Selection:
    wearer = chosen.get("wearer")
    return replace(select(**chosen), wearer=wearer and _spelling(db, wearer))


def _named(db: Database, name: str, is_new: bool) -> str:
    """A name to store: a known one, or a new one by the rules that the daemon applies."""
    try:
        TypeAdapter(PlainName).validate_python(name)
    except ValidationError:
        raise EdgeAdaptError("A pseudonym is one line of 1 to 64 characters.") from None
    return as_known(name, known_wearers(db), is_new=is_new)


def _device_names(places: Sequence[Path]) -> list[str]:
    """As few of the last parts of their paths as tell them apart."""
    paths = [each.resolve().parts for each in places]
    for depth in range(1, max(map(len, paths)) + 1):
        names = ["/".join(parts[-depth:]).removesuffix(".db") for parts in paths]
        if len(set(names)) == len(names):
            return names
    raise EdgeAdaptError("A store is named twice. Name each one once.")


def _named_for(db: Database, selection: Selection, ending: str) -> str:
    """Such as P-017_2026-03-01_2026-03-14_report.csv."""
    timeline = Timeline(db)
    wearings = find_wearings(db, timeline, selection)
    wearers = {each.wearer for each in wearings} or {selection.wearer}
    parts = [part for each in wearings for part in each.parts(timeline, selection)]
    times = [
        end_s + part.offset_s for part in parts for end_s in (part.start_s, part.end_s - 0.001)
    ]
    days = {f"{local(pick(times), selection.zone):%Y-%m-%d}" for pick in (min, max) if times}
    wearer = wearers.pop() if len(wearers) == 1 else None
    return file_name(wearer, *sorted(days), ending)


def file_name(*parts: str | None) -> str:
    return re.sub(r"[^\w.-]", "_", "_".join(filter(None, parts))).lstrip(".-")
