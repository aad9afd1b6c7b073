"""Rebuild the shipped activity models: python tools/build_activity_models.py DATA [MODEL]..."""

import argparse
from pathlib import Path

from edgeadapt.formats.model_file import write_model
from edgeadapt.formats.shipped import shipped_path
from edgeadapt.training.activity.pretraining import pretrain
from edgeadapt.training.activity.public_sets import SHIPPED, sources_of_shipped
from edgeadapt.training.activity.recipe import read_recipe


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public recordings")
    parser.add_argument("models", nargs="*", help=f"of {', '.join(SHIPPED)}; by default, all")
    arguments = parser.parse_args()
    for name in arguments.models or SHIPPED:
        recordings, recipe = sources_of_shipped(arguments.data, name), SHIPPED[name][0]
        path = shipped_path("models") / f"{name}.safetensors"
        write_model(path, pretrain(recordings, read_recipe(recipe), seed=0))
        print(f"Wrote {path}")


if __name__ == "__main__":
    main()
