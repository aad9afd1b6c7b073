"""A model for each fold of a protocol, pre-trained without that fold's targets."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from edgeadapt.evaluation.activity.protocols import Protocol
from edgeadapt.formats.model_file import ModelFile, read_model, write_model
from edgeadapt.training.activity.recipe import read_recipe
from edgeadapt.training.activity.recordings import Recording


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
