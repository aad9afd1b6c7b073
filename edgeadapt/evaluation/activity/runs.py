"""Running trials over shots and seeds, on a named protocol or on a user's recordings."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edgeadapt.activity.settings import read_activity_settings
from edgeadapt.evaluation.activity.harness import Outcome, run_trial
from edgeadapt.evaluation.activity.protocols import PROTOCOLS, Protocol, Trials, guided
from edgeadapt.evaluation.activity.trials import Cutting, Trial
from edgeadapt.formats.model_file import ModelFile, read_model, write_model
from edgeadapt.training.activity.public_sets import load_public_set
from edgeadapt.training.activity.recipe import read_recipe
from edgeadapt.training.activity.recordings import Recording


@dataclass(frozen=True, slots=True)
class Plan:
    shots: Sequence[int] = (1, 2, 5, 10)
    seeds: int = 5
    live: bool = True
    """Also stream the scored rows, with the most shots and the first seed."""


@dataclass(frozen=True, slots=True)
class Result:
    protocol: str
    shots: int
    seed: int
    outcome: Outcome


def fold_model(
    protocol: Protocol,
    recordings: Sequence[Recording],
    targets: Sequence[str],
    recipe_name: str | None,
    cache: Path,
) -> ModelFile:
    """At the recordings' own rate and the protocol's window. `cache` is a folder to keep it in."""
    sensor = read_recipe(protocol.recipe).sensor
    changes = {"sensor": sensor, "rate_hz": None, "window_rows": protocol.window_rows}
    recipe = read_recipe(recipe_name or protocol.recipe).model_copy(update=changes)
    sources = [each for each in recordings if each.tags[protocol.target_tag] not in targets]
    identity = f"{recipe.model_dump_json()} {[(each.name, len(each.rows)) for each in sources]}"
    digest = hashlib.sha256(identity.encode()).hexdigest()[:12]
    path = cache / f"{protocol.public_set}-{digest}.safetensors"
    if not path.exists():
        # Importing torch takes seconds, and scoring a kept model does not need it.
        from edgeadapt.training.activity.pretraining import pretrain

        write_model(path, pretrain(sources, recipe, seed=0))
    return read_model(path)


def run_protocol(
    name: str, data_folder: Path, plan: Plan, cache: Path, recipe: str | None = None
) -> Iterator[Result]:
    protocol = PROTOCOLS[name]
    recordings = load_public_set(data_folder, protocol.public_set)
    for targets in protocol.targets_by_fold(recordings):
        model = fold_model(protocol, recordings, targets, recipe, cache)
        for target in targets:
            yield from run_target(name, model, protocol.of_target(recordings, target), plan)


def run_target(
    name: str, model: ModelFile, recordings: Sequence[Recording], plan: Plan
) -> Iterator[Result]:
    """One target of a protocol, with a model that was not trained on it."""
    protocol = PROTOCOLS[name]
    plan = replace(plan, live=plan.live and protocol.in_order)
    return _run(name, model, recordings, protocol.trials, protocol.cutting(recordings), plan)


def run_recordings(
    model: ModelFile,
    recordings: Sequence[Recording],
    taught: Recording | None,
    plan: Plan,
    settle_s: float,
) -> Iterator[Result]:
    """Each recording's first windows are its examples, unless `taught` gives them all."""
    window_s = read_activity_settings(model).window_rows / model.header.rate_hz

    def from_taught(
        later: Sequence[Recording], cutting: Cutting, shots: int, _: np.random.Generator
    ) -> Iterator[Trial]:
        assert taught is not None
        yield cutting.across_wearings(taught, later[0], shots)

    name, trials = ("guided", guided) if taught is None else ("next-wearing", from_taught)
    for each in recordings:
        yield from _run(name, model, [each], trials, Cutting(window_s, settle_s), plan)


def _run(
    name: str,
    model: ModelFile,
    recordings: Sequence[Recording],
    trials: Trials,
    cutting: Cutting,
    plan: Plan,
) -> Iterator[Result]:
    for shots in plan.shots:
        for seed in range(plan.seeds):
            # The name only makes the draws differ between targets.
            rng = np.random.default_rng([seed, *recordings[0].name.encode()])
            streamed = plan.live and seed == 0 and shots == max(plan.shots)
            for trial in trials(recordings, cutting, shots, rng):
                yield Result(name, shots, seed, run_trial(model, trial, seed, streamed))
