"""What waits in memory while the disk fails: the few records that give the rest its meaning."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from edgeadapt.tracking.estimator import Example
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
    def undone_ids(self) -> set[int]:
        return {each.calibration_id for each in self.records if isinstance(each, CalibrationUndone)}

    def calibration(self, calibration_id: int) -> CalibrationEnded | None:
        ended = (each for each in self.records if isinstance(each, CalibrationEnded))
        return next((each for each in ended if each.calibration_id == calibration_id), None)

    def examples(self, sensor: str, wearer: str | None, stored_ids: set[int]) -> Sequence[Example]:
        """The latest set taught in one of the wearer's wearings: stored, or waiting here."""
        wearing_ids = stored_ids | {
            each.wearing_id
            for each in self.records
            if isinstance(each, WearingOpened) and (each.sensor, each.wearer) == (sensor, wearer)
        }
        for each in reversed(self.records):
            if (
                isinstance(each, CalibrationEnded)
                and each.taught
                and each.wearing_id in wearing_ids
                and each.calibration_id not in self.undone_ids
            ):
                return each.taught
        return ()


def _worth_keeping(record: Record) -> bool:
    if isinstance(record, Event):
        return record.kind == "marker"
    if isinstance(record, CalibrationEnded):
        return record.outcome == "accepted" or not record.automatic
    return isinstance(record, WearingOpened | WearingClosed | CalibrationUndone)
