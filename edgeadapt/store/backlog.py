"""What waits in memory while the disk fails: the few records that give the rest its meaning."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from edgeadapt.store.tables.examples import Teaching
from edgeadapt.tracking.records import (
    CalibrationEnded,
    CalibrationUndone,
    Event,
    Record,
    WearingClosed,
    WearingOpened,
)

MAX_RECORDS = 200


@dataclass(frozen=True, slots=True)
class Backlog:
    records: Sequence[Record] = ()

    @classmethod
    def of(cls, records: Iterable[Record]) -> "Backlog":
        return cls([record for record in records if _worth_keeping(record)][-MAX_RECORDS:])

    @property
    def wearers(self) -> set[str]:
        opened = (each for each in self.records if isinstance(each, WearingOpened))
        return {each.wearer for each in opened if each.wearer}

    def calibration(self, calibration_id: int) -> CalibrationEnded | None:
        ended = (each for each in self.records if isinstance(each, CalibrationEnded))
        return next((each for each in ended if each.calibration_id == calibration_id), None)

    def after(self, stored: Sequence[Teaching], sensor: str, kind: str) -> list[Teaching]:
        """The teachings that the store would give, had it been written."""
        waiting = [
            Teaching(
                each.calibration_id,
                each.wearer,
                each.taught[0].signal.side,
                each.replaces_examples,
                tuple(example.label for example in each.taught),
            )
            for each in self.records
            if isinstance(each, CalibrationEnded) and each.taught
            if (each.sensor, each.kind) == (sensor, kind)
        ]
        undone = {
            each.calibration_id for each in self.records if isinstance(each, CalibrationUndone)
        }
        return [each for each in (*stored, *waiting) if each.calibration_id not in undone]


def _worth_keeping(record: Record) -> bool:
    if isinstance(record, Event):
        return record.kind == "marker"
    if isinstance(record, CalibrationEnded):
        return record.outcome == "accepted" or not record.automatic
    return isinstance(record, WearingOpened | WearingClosed | CalibrationUndone)
