"""The paper's ablation, on two targets of Position: python tools/ablate_selfreplay.py DATA CACHE

The published recipes are shrunk until each trains in under a minute on one core. All start with
the same plain self-supervised stage. A second stage then takes the same number of gradients,
with or without MetaSSL. Prints a Markdown table; CACHE keeps the models between runs.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import yaml

from edgeadapt.activity.verdict import summarise
from edgeadapt.evaluation.activity.protocols import PROTOCOLS
from edgeadapt.evaluation.activity.runs import Plan, cached_model, fold_recipe, run_target
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.training.activity.public_sets import load_public_set
from edgeadapt.training.activity.recipe import read_recipe

TARGETS = ("left_leg", "right_arm")
POSITION = PROTOCOLS["position"]
WINDOWS, WARM_STEPS, META_STEPS, INNER_STEPS = 64, 800, 50, 5
STRIDED = [(32, 16, 4), (48, 8, 2), (96, 4, 1)]
STRIDED_FOR_CPC = [(32, 8, 4), (48, 4, 2), (64, 2, 1)]


def shrunk(name: str, *, meta: bool, queue: bool = False, contrast: str = "windows") -> dict:
    recipe = read_recipe(name).model_dump(mode="json")
    network, objective = recipe["network"], recipe["objective"]
    layers = STRIDED_FOR_CPC if objective["name"] == "cpc" else STRIDED
    network["layers"] = [
        dict(zip(("width", "taps", "stride"), each, strict=True)) for each in layers
    ]
    network["context_taps"] = network["context_taps"][:2]
    if objective["name"] == "simclr":
        objective["queue_size"] = 1024 if queue else 0
    recipe["replay"] |= {"steps": INNER_STEPS, "learning_rate": 0.01}
    shared = {"windows": WINDOWS, "schedule": "cosine", "contrast": contrast}
    first = shared | {"steps": WARM_STEPS, "mixed_tasks": 1, "learning_rate": 0.003}
    second = shared | {"learning_rate": 0.001, "queue_learning_rate": 0.1 if queue else 0}
    if meta:
        second |= {"steps": META_STEPS, "meta": True, "domain_tasks": 2, "mixed_tasks": 1}
    else:
        second |= {"steps": META_STEPS * (INNER_STEPS + 1), "mixed_tasks": 3}
    return recipe | {"stages": [first, second]}


def arms() -> Iterator[tuple[str, dict]]:
    yield "SimCLR", shrunk("paper", meta=False)
    yield "SimCLR + queue", shrunk("paper", meta=False, queue=True)
    yield "SimCLR + MetaSSL", shrunk("paper", meta=True)
    yield "SimCLR + MetaSSL + queue", shrunk("paper", meta=True, queue=True)
    yield "DARLING", shrunk("paper", meta=False, contrast="within_domain")
    for title, name in (("Multi-task", "paper-multitask"), ("CPC", "paper-cpc")):
        yield title, shrunk(name, meta=False)
        yield f"{title} + MetaSSL", shrunk(name, meta=True)


def score(model: ModelFile, recordings: list, replay: bool, seeds: int) -> float:
    """Macro F1 of the published linear head, with ten examples a class."""
    settings = dict(model.header.settings)
    if not replay:
        settings["replay"] = settings["replay"] | {"steps": 0}
    model = replace(model, header=model.header.model_copy(update={"settings": settings}))
    results = run_target("position", model, recordings, Plan((10,), seeds, live=False))
    return summarise(list(results))["results"][0]["macro_f1"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    arguments.cache.mkdir(exist_ok=True)
    recordings, recipe_path = load_public_set(arguments.data, "dsa"), arguments.cache / "arm.yaml"
    print(f"Each cell is {' / '.join(TARGETS)}.\n")
    print("| Pre-training | No replay | With ReplaySSL |")
    print("|---|---|---|")
    for title, recipe in arms():
        recipe_path.write_text(yaml.safe_dump(recipe))
        scores = []
        for target in TARGETS:
            sources = POSITION.trained_on(arguments.data, recordings, [target])
            model = cached_model(sources, fold_recipe(POSITION, str(recipe_path)), arguments.cache)
            scored = POSITION.of_target(recordings, target)
            scores.append([score(model, scored, on, arguments.seeds) for on in (False, True)])
        cells = [" / ".join(f"{each:.3f}" for each in pair) for pair in zip(*scores, strict=True)]
        print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
