"""Makes tests/released/0.1.0: a store and model files, as that release wrote them.

It imports 0.1.0's modules, so run it from a checkout of that release (commit 3bdeb69):

    PYTHONPATH=. python PATH/TO/tools/freeze_release.py OUT

All the data is simulated. The recipes are the release's own, with fewer steps and narrower layers.
"""

import gzip
import json
import shutil
import sys
import tempfile
import time
from hashlib import sha256
from pathlib import Path

import numpy as np
import yaml
from edgeadapt.sensors.simulated_imu import SimulatedImu
from edgeadapt.sensors.simulated_pad import SimulatedPad
from edgeadapt.store.calibrations import read_calibration
from edgeadapt.store.wearings import read_sources

from edgeadapt.estimators import bind_estimator
from edgeadapt.formats.model_file import read_model
from edgeadapt.store.database import FILE_NAME, reading
from tests.support.daemon import run_cli, serving

SMALL_LAYERS = [{"width": 16, "taps": 4, "stride": 2}, {"width": 16, "taps": 3}]
SMALLER = {
    "angle-default": {
        "network": {"input_width": 16, "head_width": 16},
        "prior": {"members": 2, "width": 12, "context_width": 8},
        "simulation": {"movements": 60},
        "training": {"steps": 300, "batch": 64},
        "prior_training": {"steps": 100},
    },
    "angle-paper": {
        "network": {
            "input_width": 16,
            "lstm": {"fourier_periods": [1], "width": 16, "layers": 2},
            "head_width": 16,
        },
        "adaptation": {"epochs": 3},
        "training": {"epochs": 8, "learning_rate": 0.01},
    },
    "activity-imu": {"window_rows": 32, "network": {"layers": SMALL_LAYERS, "outputs": 16}},
    "activity-paper": {
        "window_rows": 64,
        "network": {"layers": SMALL_LAYERS},
        "objective": {"projection": [16, 8], "queue_size": 32},
    },
}
FLAGS = {
    "angle": "--channels r1,r6 --label truth --convention flexion --rate 50",
    "activity": "--channels acc_x,acc_y,acc_z --label truth --rate 50 --units g",
}
TAUGHT = ["walk", "sit"]
DECOMPOSED_NAME = "Zoe\u0308"


def simulate(kind, seed, seconds):
    body = (SimulatedPad if kind == "angle" else SimulatedImu)(50, seed)
    return body.take(50 * seconds)


def train(name, scratch, out):
    kind, recipe_name = name.split("-")
    recipe = yaml.safe_load(Path(f"configs/recipes/{kind}/{recipe_name}.yaml").read_text())
    for key, change in SMALLER[name].items():
        recipe[key] = recipe[key] | change if isinstance(change, dict) else change
    for stage in recipe.get("stages", ()):
        stage |= {"steps": 10, "domain_tasks": 2, "windows": 16}
    (scratch / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    header = "r1,r2,r3,r4,r5,r6,truth" if kind == "angle" else "acc_x,acc_y,acc_z,truth"
    tables = [scratch / f"{kind}{seed}.csv" for seed in range(3)]
    for seed, table in enumerate(tables):
        cells = np.column_stack(simulate(kind, seed, 30 if kind == "angle" else 120))
        np.savetxt(table, cells, "%s", ",", header=header, comments="")
    files = ("--recipe", scratch / "recipe.yaml", "--out", out / f"{name}.safetensors")
    run_cli("train", kind, *tables, *FLAGS[kind].split(), *files, timeout_s=900)


def record(scratch, out):
    sensors = [
        {
            "name": name,
            "simulated": "pad" if name.startswith("angle") else "imu",
            "models": [str(out / f"{name}.safetensors")],
        }
        for name in SMALLER
    ]
    with serving(scratch, config={"sensors": sensors, "auto_calibrate": False}) as daemon:

        def calibrate(**request):
            ended = daemon.calibrate(**request)
            assert ended["state"] == "accepted", ended
            time.sleep(5)

        def mark(**marker):
            daemon.client.request("POST", "/v1/markers", body=marker)

        mark(note="before any wearing")
        daemon.client.calibrate(sensor="activity-imu", wearer="ana", teach=TAUGHT)
        daemon.client.calibrate(sensor="activity-paper", teach=TAUGHT)
        daemon.client.calibrate(sensor="angle-paper", wearer="ben")
        calibrate(sensor="angle-default", wearer="ana")
        calibrate(sensor="angle-default", range_deg=(15, 140))
        calibrate(sensor="angle-default", range_deg=(10, 120))
        daemon.client.undo("angle-default")
        mark(note="ana's note", sensor="angle-default")
        mark(note="ben's note, added later", sensor="angle-paper", time=time.time() - 2)
        time.sleep(3)
        calibrate(sensor="angle-default", wearer=DECOMPOSED_NAME, poses_deg=(20, 90))
        time.sleep(5)
    return scratch / "state"


def describe(state_dir, out):
    """What the release itself read from the store, and how its trackers followed new rows."""
    tracked = {}
    with reading(state_dir) as db:
        signals = {each.sensor: each.signal for each in read_sources(db).values()}
        accepted = db.execute(
            "SELECT id, snapshot FROM calibrations LEFT JOIN snapshots ON calibration_id = id"
            " WHERE outcome = 'accepted'"
        )
        for number, snapshot in accepted.fetchall():
            ended = read_calibration(db, number, 0)
            model = read_model(out / f"{ended.sensor}.safetensors")
            tracker = bind_estimator(model, signals[ended.sensor]).track(
                ended.calibration, snapshot and json.loads(snapshot)
            )
            rows, _ = simulate(ended.kind, 0, 10 if ended.kind == "angle" else 24)
            tracked[f"rows_{ended.sensor}"] = rows.astype(np.float32)
            estimates = tracker.estimate(rows.astype(np.float32).astype(float))
            tracked[f"estimates_{number}"] = estimates.values[:, 0].astype(np.float32)
        numbers = [row[0] for row in db.execute("SELECT id FROM wearings")]
    np.savez_compressed(out / "tracked.npz", **tracked)
    copy = shutil.copytree(state_dir, state_dir.parent / "copy" / "state")
    with serving(copy.parent, config={"sensors": [{"name": "x", "simulated": "pad"}]}) as daemon:
        exports = {sensor: daemon.cli("export", "--sensor", sensor).stdout for sensor in SMALLER}
        served = {
            "wearings": [daemon.client.request("GET", f"/v1/wearings/{n}") for n in numbers],
            "markers": daemon.client.request("GET", "/v1/markers"),
            "export_sha256": {
                name: sha256(text.encode()).hexdigest() for name, text in exports.items()
            },
        }
    (out / "served.json").write_text(json.dumps(served) + "\n")
    (out / f"{FILE_NAME}.gz").write_bytes(gzip.compress((state_dir / FILE_NAME).read_bytes()))


def main():
    out = Path(sys.argv[1]).absolute()
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        for model in SMALLER:
            if not (out / f"{model}.safetensors").exists():
                train(model, Path(name), out)
        describe(record(Path(name), out), out)


if __name__ == "__main__":
    main()
