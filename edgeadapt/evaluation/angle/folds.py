"""Splits of the recordings, and a model for each that has not seen what it is scored on."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.evaluation.angle.scoring import summarise
from edgeadapt.formats.model_file import ModelFile, read_model, write_model
from edgeadapt.kinds import Json
from edgeadapt.training.angle.public_set import (
    TWO_CHANNELS,
    read_collection,
    read_knee,
    read_splits,
)
from edgeadapt.training.angle.recipe import Recipe, recipe_for
from edgeadapt.training.angle.recordings import Recording


class Fold(NamedTuple):
    trained: list[Recording]
    scored: list[Recording]


@dataclass(frozen=True, slots=True)
class Bench:
    """What a protocol runs with."""

    data: Path
    recipe: Recipe | None = None
    """None is the joint's own."""
    channels: Sequence[str] = TWO_CHANNELS
    """Of the elbow pad."""
    max_folds: int | None = None
    seed: int = 0
    cache: Path | None = None
    """A folder that keeps the folds' models for later runs."""
    _models: dict[str, ModelFile] = field(default_factory=dict)

    def folds(
        self, make_folds: Callable[[Path], list[Fold]], channels: Sequence[str] | None = None
    ) -> Iterator[tuple[Fold, ModelFile]]:
        for whole in make_folds(self.data)[: self.max_folds]:
            fold = Fold(
                *([each.select(channels or self.channels) for each in part] for part in whole)
            )
            yield fold, self.model(fold.trained)

    def held_out(self, folds: Sequence[Fold]) -> Iterator[tuple[ModelFile, Recording]]:
        """Each recording that is to be scored, with its fold's model."""
        if len(folds) < 2:
            raise EdgeAdaptError(
                "The files are all of one wearer. Give more, or hold out each file."
            )
        for fold in folds[: self.max_folds]:
            model = self.model(fold.trained)
            yield from ((model, each) for each in fold.scored)

    def recipe_of(self, recordings: Sequence[Recording]) -> Recipe:
        return self.recipe or recipe_for(recordings[0].signal.joint)

    def model(self, recordings: Sequence[Recording]) -> ModelFile:
        """Trained on all their channels, unless it has been before."""
        recipe = self.recipe_of(recordings)
        # What happens at calibration has no bearing on the weights.
        at_calibration = {"adaptation", "uncertainty"}
        trained_by = recipe.model_dump_json(
            exclude={*at_calibration, "tune"}, exclude_defaults=True
        )
        hashed = hashlib.sha256(f"{trained_by} {self.seed}".encode())
        for each in recordings:
            hashed.update(f"{each.signal.channels} {each.signal.rate_hz:g}".encode())
            hashed.update(each.rows.tobytes() + each.flexion_deg.tobytes())
        key = hashed.hexdigest()[:16]
        if key not in self._models:
            self._models[key] = self._read_or_train(f"{key}.safetensors", recordings, recipe)
        return with_settings(
            self._models[key], recipe.model_dump(mode="json", include=at_calibration)
        )

    def _read_or_train(
        self, name: str, recordings: Sequence[Recording], recipe: Recipe
    ) -> ModelFile:
        if self.cache and (self.cache / name).exists():
            return read_model(self.cache / name)
        from edgeadapt.training.angle.pretraining import train_model  # Loads torch: seconds.

        model = train_model(recordings, [recordings[0].signal.channels], recipe, self.seed)
        if self.cache:
            write_model(self.cache / name, model)
        return model


@dataclass(frozen=True, slots=True)
class Protocol:
    run: Callable[[Bench], Iterable[Any]]
    """Gives a `Score` for each recording, or whatever else `summarise` takes."""
    summarise: Callable[[Sequence[Any]], Json] = summarise


def with_settings(model: ModelFile, changes: Json) -> ModelFile:
    header = model.header.model_copy(update={"settings": model.header.settings | changes})
    return ModelFile(model.name, header, model.weights)


def position_folds(data: Path) -> list[Fold]:
    flexion = read_collection(data, "flexion")
    try:
        return [
            Fold([flexion[name] for name in trained], [flexion[name] for name in scored])
            for trained, scored in read_splits(data)
        ]
    except KeyError as name:
        raise EdgeAdaptError(f"{data} lacks the recording {name}. Copy it again.") from None


def wearing_folds(data: Path) -> list[Fold]:
    sports = read_collection(data, "sports").values()
    return [
        Fold(
            [each for each in sports if each is not scored and each.wearer == scored.wearer],
            [scored],
        )
        for scored in sports
    ]


def sports_wearer_folds(data: Path) -> list[Fold]:
    return without_each_wearer(list(read_collection(data, "sports").values()))


def every_wearer_folds(data: Path) -> list[Fold]:
    collections = (read_collection(data, "flexion"), read_collection(data, "sports"))
    return without_each_wearer([each for named in collections for each in named.values()])


def knee_folds(data: Path) -> list[Fold]:
    return without_each_wearer(list(read_knee(data).values()))


def without_each_wearer(recordings: Sequence[Recording]) -> list[Fold]:
    return [
        Fold(
            [each for each in recordings if each.wearer != wearer],
            [each for each in recordings if each.wearer == wearer],
        )
        for wearer in dict.fromkeys(each.wearer for each in recordings)
    ]
