"""Who has taught a sensor's models, and whose examples serve a wearing."""

import asyncio
from collections.abc import Mapping

from edgeadapt.kinds import Kind
from edgeadapt.store.recorder import Recorder
from edgeadapt.tracking.attempt import Attempt, Remembered
from edgeadapt.tracking.estimator import Estimator

Labels = Mapping[str | None, tuple[str, ...]]
"""By wearer. None stands for examples taught with no name."""


class Teachers:
    """Keeps a copy of the store's list, since every reading needs it."""

    def __init__(
        self, sensor: str, side: str | None, estimators: Mapping[Kind, Estimator], store: Recorder
    ) -> None:
        self._read_at_edit: int | None = None
        self._refreshing = asyncio.Lock()
        self._sensor, self._side, self._estimators, self._store = sensor, side, estimators, store
        self._labels: dict[Kind, Labels] = {kind: {} for kind in estimators}

    def labels(self, kind: Kind) -> Labels:
        return self._labels[kind]

    def serving(self, kind: Kind, wearer: str | None) -> str | None:
        return _whose(self._labels[kind], wearer)

    def can_calibrate(self, kind: Kind, wearer: str | None) -> bool:
        """Without being taught first."""
        has_examples = self.serving(kind, wearer) in self._labels[kind]
        return has_examples or not self._estimators[kind].needs_examples

    def note_teaching(self) -> None:
        self._read_at_edit = None

    async def refresh(self) -> None:
        """If the store has changed. A second caller waits for the first one's answer."""
        async with self._refreshing:
            if self._read_at_edit != self._store.edit_count:
                self._read_at_edit = self._store.edit_count
                self._labels = {
                    kind: await asyncio.to_thread(self._read, kind) for kind in self._estimators
                }

    def recall(self, attempt: Attempt) -> Remembered:
        """Blocks."""
        kind, request = attempt.kind, attempt.request
        facts = self._store.sensor_facts(self._sensor, kind)
        if request.replaces_examples:
            return Remembered(sensor_facts=facts)
        # New examples join only their own wearer's, never borrowed ones.
        whose = attempt.wearer if request.teaches else _whose(self._read(kind), attempt.wearer)
        return Remembered(self._store.examples(self._sensor, whose, kind, self._side), whose, facts)

    def _read(self, kind: Kind) -> Labels:
        return self._store.teachers(self._sensor, kind, self._side)


def _whose(labels: Labels, wearer: str | None) -> str | None:
    """A wearing with no name borrows the examples of the sensor's only teacher."""
    return next(iter(labels)) if wearer is None and len(labels) == 1 else wearer
