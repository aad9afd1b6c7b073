"""Running trials over shots and seeds, on a named protocol or on a user's recordings."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from edgeadapt.activity.settings import read_activity_settings
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.evaluation.activity.harness import Outcome, run_trial
from edgeadapt.evaluation.activity.protocols import PROTOCOLS, Protocol, Trials, guided
from edgeadapt.evaluation.activity.trials import Cutting, Trial
from edgeadapt.formats.model_file import ModelFile, read_model, write_model
from edgeadapt.training.activity.public_sets import load_public_set
from edgeadapt.training.activity.recipe import Recipe, read_recipe
from edgeadapt.training.activity.recordings import Recording


@dataclass(frozen=True, slots=True)
class Plan:
    shots: Sequence[int] = (1, 2, 5, 10)
    seeds: int = 5
    live: bool = True
    """Also stream the scored rows, with the most shots and the first seed."""
    replay: bool = True
    """Also score after the long replay, with the first seed."""
    meta: bool = True
    """Whether a protocol's models get their recipe's MetaSSL stages."""
    every: int = 1
    """Of a protocol's targets, score only every so many."""


@dataclass(frozen=True, slots=True)
class Result:
    protocol: str
    shots: int
    seed: int
    outcome: Outcome


def fold_recipe(protocol: Protocol, recipe_name: str | None, meta: bool = True) -> Recipe:
    """With the protocol's sensor, rate and window."""
    own, recipe = read_recipe(protocol.recipe), read_recipe(recipe_name or protocol.recipe)
    stages = [stage for stage in recipe.stages if meta or not stage.meta]
    if not stages:
        raise EdgeAdaptError("This recipe is all MetaSSL. Leave out --no-meta.")
    rate_hz = own.rate_hz if protocol.sources else None
    changes = {"sensor": own.sensor, "rate_hz": rate_hz, "window_rows": protocol.window_rows}
    return recipe.model_copy(update=changes | {"stages": stages})


def cached_path(sources: Sequence[Recording], recipe: Recipe, cache: Path) -> Path:
    described = [(each.name, each.rows.shape) for each in sources]
    digest = hashlib.sha256(f"{recipe.model_dump_json()} {described}".encode()).hexdigest()
    return cache / f"{digest[:12]}.safetensors"


def cached_model(sources: Sequence[Recording], recipe: Recipe, cache: Path) -> ModelFile:
    """Kept after every stage, so that recipes which begin alike share that work."""
    path = cached_path(sources, recipe, cache)
    if not path.exists():
        # Importing torch takes seconds, and scoring a kept model does not need it.
        from edgeadapt.training.activity.pretraining import pretrain

        earlier = recipe.model_copy(update={"stages": recipe.stages[:-1]})
        start = cached_model(sources, earlier, cache) if earlier.stages else None
        write_model(path, pretrain(sources, recipe, 0, before_last_stage=start))
    return read_model(path)


def targets_with_models(
    name: str, data_folder: Path, cache: Path, recipe_name: str | None = None, meta: bool = True
) -> Iterator[tuple[list[Recording], ModelFile]]:
    """Each target's recordings, and a model that was not trained on them."""
    protocol = PROTOCOLS[name]
    recordings = load_public_set(data_folder, protocol.public_set)
    recipe = fold_recipe(protocol, recipe_name, meta)
    for targets in protocol.targets_by_fold(recordings):
        model = cached_model(protocol.trained_on(data_folder, recordings, targets), recipe, cache)
        yield from ((protocol.of_target(recordings, target), model) for target in targets)


def run_protocol(
    name: str, data_folder: Path, plan: Plan, cache: Path, recipe: str | None = None
) -> Iterator[Result]:
    targets = targets_with_models(name, data_folder, cache, recipe, plan.meta)
    for recordings, model in islice(targets, 0, None, plan.every):
        yield from run_target(name, model, recordings, plan)


def run_target(
    name: str, model: ModelFile, recordings: Sequence[Recording], plan: Plan
) -> Iterator[Result]:
    """One target of a protocol, with a model that was not trained on it."""
    protocol = PROTOCOLS[name]
    plan = replace(plan, live=plan.live and protocol.in_order)
    if protocol.shots:
        plan = replace(plan, shots=[protocol.shots])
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
                yield Result(
                    name,
                    shots,
                    seed,
                    run_trial(model, trial, seed, streamed, plan.replay and not seed),
                )
