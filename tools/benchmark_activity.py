"""Activity calibration and MetaSSL against the published jobs in plain PyTorch, on one thread.

python tools/benchmark_activity.py [--tasks 2] [--repeats 3]. Times are CPU seconds, the best of
the repeats. The input is simulated, since the work does not depend on what the rows hold.
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import published_selfreplay as published
import torch
from threadpoolctl import threadpool_limits

from edgeadapt.activity.estimator import ActivityEstimator
from edgeadapt.activity.modalities import modality_for
from edgeadapt.activity.selfreplay.replay import objective_for
from edgeadapt.compute.torch_backend import TorchCpuBackend
from edgeadapt.formats.model_file import ModelFile, read_model
from edgeadapt.kinds import Request
from edgeadapt.sensors.simulated.imu import ACTIVITIES, SimulatedImu
from edgeadapt.tracking.estimator import Example
from edgeadapt.tracking.samples import Signal
from edgeadapt.training.activity.recipe import read_recipe
from edgeadapt.training.activity.recordings import Recording
from edgeadapt.training.activity.tasks import TaskRunner
from edgeadapt.training.activity.untrained import untrained_model

CLASSES, SHOTS, WINDOW_ROWS = 9, 10, 256
SIGNAL = Signal(("acc_x", "acc_y", "acc_z"), 25.0, "g")


def recording() -> Recording:
    """Ten windows of each class: gravity in one direction, a rhythm, and noise."""
    rng, time_s = np.random.default_rng(0), np.arange(SHOTS * WINDOW_ROWS)[:, None] / SIGNAL.rate_hz
    stretches = []
    for _ in range(CLASSES):
        gravity = np.linalg.qr(rng.standard_normal((3, 3)))[0][0]
        rhythm = np.sin(2 * np.pi * rng.uniform(0.5, 3) * time_s + rng.uniform(0, 6, 3))
        stretches.append(
            gravity + rng.uniform(0.05, 0.5) * rhythm + rng.normal(0, 0.03, rhythm.shape)
        )
    labels = np.repeat(np.arange(CLASSES), len(time_s))
    names = tuple(f"class {index}" for index in range(CLASSES))
    return Recording("simulated", np.vstack(stretches), SIGNAL, labels, names, labels, "one")


def cpu_s(job: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def peak_mb(job: Callable[[], object]) -> float:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def calibration(model: ModelFile, taught: Recording) -> Callable[[], object]:
    """The whole of `calibrate`, from raw rows to a verdict, on windows of the published length."""
    settings = model.header.settings | {"window_rows": WINDOW_ROWS}
    model = replace(model, header=model.header.model_copy(update={"settings": settings}))
    estimator = ActivityEstimator(model, SIGNAL)
    examples = [Example(label, taught.rows[rows], SIGNAL) for label, rows in taught.stretches()]
    return lambda: estimator.calibrate(taught.rows, Request(teach=taught.classes), examples)


def compare_calibrations(taught: Recording, repeats: int) -> None:
    windows = torch.tensor(taught.rows.reshape(-1, WINDOW_ROWS, 3), dtype=torch.float32).mT
    views = torch.cat([windows + 0.05 * torch.randn_like(windows) for _ in range(2)]).contiguous()
    labels, network = torch.tensor(taught.labels[::WINDOW_ROWS]), published.network()
    queue = torch.randn(1024, 50)
    theirs = cpu_s(lambda: published.calibrate(network, views, queue, windows, labels), repeats)
    print(f"{'Calibration, published, in PyTorch':44}{theirs:8.3f} s")
    full_size, _ = untrained_model([taught], read_recipe("paper"), 0)
    for name, model in (("default", read_model("imu")), ("full-size SimCLR", full_size)):
        job = calibration(model, taught)
        ours = cpu_s(job, repeats)
        label = f"Calibration, {name}, in NumPy"
        print(f"{label:44}{ours:8.3f} s{theirs / ours:7.1f}x{peak_mb(job):6.0f} MB allocated")


def compare_meta_steps(taught: Recording, task_count: int) -> None:
    recipe = read_recipe("paper")
    model, pool = untrained_model([taught], recipe, 0)
    modality, stage, rng = modality_for(model), recipe.stages[0], np.random.default_rng(0)
    runner = TaskRunner(pool, modality, objective_for(modality), TorchCpuBackend(), stage)
    tasks = [runner.draw(index, rng) for index in range(task_count)]
    tasks = [replace(task, support=list(task.support)) for task in tasks]
    pairs = [
        [
            torch.tensor(batch["inputs"]).permute(1, 2, 0).contiguous()
            for batch in (task.support[0], task.query)
        ]
        for task in tasks
    ]
    weights = {name: torch.tensor(weight) for name, weight in model.weights.items()}
    network = published.network()
    theirs = cpu_s(lambda: published.meta_gradients(network, pairs, weights["queue"]), 1)
    ours = cpu_s(lambda: [runner.gradients(weights, task, rng) for task in tasks], 1)
    print(f"{f'MetaSSL, {task_count} full-size tasks, in PyTorch':44}{theirs:8.3f} s")
    print(f"{'MetaSSL, the same tasks, as trained here':44}{ours:8.3f} s{theirs / ours:7.1f}x")


def time_features(repeats: int) -> None:
    """Each at the usual size and at ten times it."""
    rng = np.random.default_rng(0)
    levels = np.vstack([np.full(8, 2.0), rng.uniform(3, 40, (7, 8))])
    band = Signal(tuple(f"emg_{number}" for number in range(1, 9)), 200, "counts", ring=True)

    def gesturing(name: str, seconds: float) -> np.ndarray:
        return rng.normal(0, levels[int(name)], (round(200 * seconds), 8)).round()

    def moving(name: str, seconds: float) -> np.ndarray:
        body.perform(name)
        return body.take(round(50 * seconds))[0]

    body = SimulatedImu(gyroscope=True)
    six_axes = Signal((*SIGNAL.channels, "gyro_x", "gyro_y", "gyro_z"), 50, "g,deg/s")
    for model, signal, perform, names in (
        ("imu", six_axes, moving, tuple(ACTIVITIES)),
        ("imu6", six_axes, moving, tuple(ACTIVITIES)),
        ("emg", band, gesturing, tuple("01234567")),
    ):
        estimator = ActivityEstimator(read_model(model), signal)
        for scale in (1, 10):
            _time_estimator(estimator, perform, names, scale, repeats if scale == 1 else 1)


def _time_estimator(
    estimator: ActivityEstimator, perform: Callable, names: tuple, scale: int, repeats: int
) -> None:
    def in_turn(seconds: float) -> np.ndarray:
        return np.vstack([perform(name, scale * seconds / len(names)) for name in names])

    def report(job: str, work: Callable[[], object]) -> None:
        label = f"{estimator.model.name}: {job}, x{scale}"
        print(f"{label:44}{cpu_s(work, repeats):8.3f} s{peak_mb(work):14.0f} MB allocated")

    teach, signal, refiner = Request(teach=names), estimator.signal, estimator.refiner
    shown_s = sum(step.duration_s for step in estimator.steps(teach)) / len(names)
    examples = [Example(name, perform(name, scale * shown_s), signal) for name in names]
    unlabelled, gathered = in_turn(estimator.buffer_s / 2), in_turn(refiner.buffer_s)
    added = [*examples[:-1], Example("", unlabelled, signal), examples[-1]]
    first = estimator.calibrate(unlabelled, teach, examples)
    report("teach", lambda: estimator.calibrate(unlabelled, teach, examples))
    report(
        "add a class",
        lambda: estimator.calibrate(unlabelled, Request(teach=names[-1:], adds=True), added),
    )
    report(
        "next wearing", lambda: estimator.calibrate(unlabelled, Request(prompted=True), examples)
    )
    report("long replay", lambda: refiner.refine(first, gathered, examples))
    if scale == 1:
        step_rows = round(max(0.1, estimator.cutter.window_s / 8) * signal.rate_hz)
        blocks = unlabelled[: len(unlabelled) // step_rows * step_rows].reshape(
            -1, step_rows, unlabelled.shape[1]
        )
        tracker = estimator.track(first)
        each_s = cpu_s(lambda: [tracker.estimate(block) for block in blocks], repeats) / len(blocks)
        print(f"{estimator.model.name + ': a live decision':44}{1000 * each_s:8.3f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=2, help="a published MetaSSL step has 12")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    with threadpool_limits(1):
        compare_calibrations(recording(), arguments.repeats)
        time_features(arguments.repeats)
        if arguments.tasks:
            compare_meta_steps(recording(), arguments.tasks)


if __name__ == "__main__":
    main()
