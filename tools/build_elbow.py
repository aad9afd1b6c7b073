"""Rebuild a shipped elbow model from the public recordings.

python tools/build_elbow.py DATA_FOLDER [--model elbow|elbow-lstm] [--out FILE]
"""

import argparse
from pathlib import Path

import torch

from edgeadapt.formats.model_file import write_model
from edgeadapt.formats.shipped import shipped_path
from edgeadapt.training.angle.pretraining import train_model
from edgeadapt.training.angle.public_set import CREDIT, SIX_CHANNELS, TWO_CHANNELS, read_collection
from edgeadapt.training.angle.recipe import read_recipe

RECIPES = {"elbow": "default", "elbow-lstm": "lstm"}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds elbow/")
    parser.add_argument("--model", choices=RECIPES, default="elbow")
    parser.add_argument("--out", type=Path, help="by default, over the shipped file")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    recordings = [
        recording
        for collection in ("flexion", "sports")
        for recording in read_collection(arguments.data, collection).values()
    ]
    # Two come first: six are no better on a new wearer, and serve when r1 or r6 has failed.
    channel_sets = [TWO_CHANNELS, SIX_CHANNELS]
    model = train_model(
        recordings, channel_sets, read_recipe(RECIPES[arguments.model]), credit=CREDIT
    )
    out = arguments.out or shipped_path("models") / f"{arguments.model}.safetensors"
    write_model(out, model)
    print(f"Wrote {out}, digest {model.digest}.")


if __name__ == "__main__":
    main()
