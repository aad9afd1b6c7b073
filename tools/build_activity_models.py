"""Rebuild the shipped activity models: python tools/build_activity_models.py DATA [MODEL]..."""

import argparse
from dataclasses import replace
from pathlib import Path

from edgeadapt.formats.model_file import write_model
from edgeadapt.formats.shipped import shipped_path
from edgeadapt.training.activity.pretraining import pretrain
from edgeadapt.training.activity.public_sets import load_public_set
from edgeadapt.training.activity.recipe import read_recipe

# Each model's recipe, and for each of its sets the users left out for the end-to-end tests.
MODELS = {
    "imu": ("imu", {"dsa": [], "motionsense": ["sub01", "sub02"]}),
    "emg": ("emg", {"myo_readings": ["12345", "21547"]}),
    "elbow-activity": ("pad", {"sports": ["a"]}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public recordings")
    parser.add_argument("models", nargs="*", help=f"of {', '.join(MODELS)}; by default, all")
    arguments = parser.parse_args()
    for name in arguments.models or MODELS:
        recipe, sets = MODELS[name]
        recordings = [
            # A pocket is one position beside dsa's five. By user, it would outweigh them.
            replace(recording, domain="pocket") if set_name == "motionsense" else recording
            for set_name, left_out in sets.items()
            for recording in load_public_set(arguments.data, set_name)
            if recording.tags["user"] not in left_out
        ]
        path = shipped_path("models") / f"{name}.safetensors"
        write_model(path, pretrain(recordings, read_recipe(recipe), seed=0))
        print(f"Wrote {path}")


if __name__ == "__main__":
    main()
