"""Angle calibration and live estimates, against the published method in plain PyTorch.

python tools/benchmark_angle.py [--json FILE]

One thread, CPU time, one run. Readings come from the simulated pad; the published network keeps
its random weights, which cost what trained ones do.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import json
import time
from pathlib import Path

import torch
from torch import nn

from edgeadapt.angle.estimator import AngleEstimator
from edgeadapt.formats.model_file import read_model
from edgeadapt.kinds import Request
from edgeadapt.sensors.simulated.pad import SimulatedPad
from edgeadapt.tracking.estimator import Example
from edgeadapt.tracking.samples import Signal

RATE_HZ = 50
CALIBRATION_ROWS = 500
LIVE_ROWS = 3000
WINDOW_ROWS = 10
PADS = {"two channels": [0, 5], "six channels": [0, 1, 2, 3, 4, 5]}
MODELS = [("elbow", "two channels"), ("elbow", "six channels"), ("elbow-lstm", "two channels")]


class Published(nn.Module):
    """1.66 million parameters, behind an affine layer of four."""

    def __init__(self):
        super().__init__()
        self.scale = nn.Parameter(torch.zeros(2))
        self.bias = nn.Parameter(torch.zeros(2))
        self.input = nn.Linear(4, 128)
        self.lstm = nn.LSTM(128, 256, num_layers=3, batch_first=True)
        self.head = nn.Sequential(nn.Linear(6 * 256, 128), nn.ReLU(), nn.Linear(128, WINDOW_ROWS))

    def forward(self, windows):
        phase = 2 * torch.pi * (windows - 680) / 240 * (1 + self.scale) + torch.pi * self.bias
        features = torch.cat([phase.cos(), phase.sin()], dim=2)
        _, finals = self.lstm(self.input(features).relu())
        return self.head(torch.cat(finals).transpose(0, 1).flatten(1))


def published_calibration(network, windows):
    """Fifty epochs of whole batches of 128, with gradients for the affine layer alone."""
    network.requires_grad_(False)
    tuned = [network.scale.requires_grad_(), network.bias.requires_grad_()]
    optimiser = torch.optim.Adam(tuned, lr=1e-3, weight_decay=1e-4)
    for batch in windows[: len(windows) // 128 * 128].split(128) * 50:
        angles, moments = network(batch), len(batch) - WINDOW_ROWS + 1
        aligned = torch.stack([angles[lag : lag + moments, -1 - lag] for lag in range(WINDOW_ROWS)])
        lowest, highest = aligned.detach().aminmax(dim=1, keepdim=True)
        means, shapes = aligned.mean(dim=1), (aligned - lowest) / (highest - lowest + 0.01)
        loss = sum((each - each.detach().mean(dim=0)).square().mean() for each in (means, shapes))
        optimiser.zero_grad()
        (loss / 2).backward()
        optimiser.step()


def published_live(network, windows):
    with torch.inference_mode():
        for window in windows:
            network(window[None])


def live(estimator, calibration, rows, block_rows):
    tracker = estimator.track(calibration)
    for start in range(0, len(rows), block_rows):
        tracker.estimate(rows[start : start + block_rows])


def cpu_s(job, *arguments, repeats=3):
    """The best of a few runs."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        job(*arguments)
        times.append(time.process_time() - started)
    return min(times)


def measure():
    """Rows of (job, our seconds, the published method's seconds)."""
    rows, true_deg = SimulatedPad(RATE_HZ).take(3600 * RATE_HZ)
    readings = torch.tensor(rows[:CALIBRATION_ROWS, PADS["two channels"]], dtype=torch.float32)
    windows, network = readings.unfold(0, WINDOW_ROWS, 1).transpose(1, 2), Published()
    their_row_s = cpu_s(published_live, network, windows[:200]) / 200
    their_calibration_s = cpu_s(published_calibration, network, windows, repeats=1)
    for name, pad in MODELS:
        columns, job = PADS[pad], f"{name}, {pad}"
        signal = Signal(tuple(f"r{column + 1}" for column in columns), RATE_HZ)
        estimator, own = AngleEstimator(read_model(name), signal), rows[:, columns]
        calibration = estimator.calibrate(own[:CALIBRATION_ROWS], Request(), ())
        for count in (CALIBRATION_ROWS, 10 * CALIBRATION_ROWS, len(own)):
            seconds = cpu_s(estimator.calibrate, own[:count], Request(), ())
            theirs = their_calibration_s if count == CALIBRATION_ROWS else None
            yield f"{job}: calibration on {count:,} rows", seconds, theirs
        for block_rows in (1, 3):
            seconds = cpu_s(live, estimator, calibration, own[:LIVE_ROWS], block_rows) / LIVE_ROWS
            yield f"{job}: a live row in blocks of {block_rows}", seconds, their_row_s
        seconds = cpu_s(live, estimator, calibration, own, 4096, repeats=1)
        yield f"{job}: an hour of rows", seconds, None
    yield from measure_taught(rows, true_deg, their_row_s)


def measure_taught(rows, true_deg, their_row_s):
    """With examples of this wearing, and of an earlier one at another level and gain."""
    signal = Signal(tuple(f"r{column + 1}" for column in PADS["six channels"]), RATE_HZ)
    estimator = AngleEstimator(read_model("elbow"), signal)
    for count in (2 * CALIBRATION_ROWS, 20 * CALIBRATION_ROWS):
        own, earlier = rows[:count], 1.2 * rows[count : 2 * count]
        for example in (
            Example("", own, signal, true_deg[:count], fresh=True),
            Example("", earlier, signal, true_deg[count : 2 * count]),
        ):
            calibration = estimator.calibrate(own, Request(), [example])
            job = f"elbow, {calibration.summary['scale_source']} on {count:,} rows"
            yield f"{job}: calibration", cpu_s(estimator.calibrate, own, Request(), [example]), None
            seconds = cpu_s(live, estimator, calibration, rows[:LIVE_ROWS], 3) / LIVE_ROWS
            yield f"{job}: a live row in blocks of 3", seconds, their_row_s


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--json", type=Path, help="also write the figures here")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    figures = []
    for job, ours_s, theirs_s in measure():
        against = (
            f"{theirs_s * 1000:12.2f} ms published{theirs_s / ours_s:8.0f}x" if theirs_s else ""
        )
        print(f"{job:62}{ours_s * 1000:10.3f} ms{against}")
        figures.append({"job": job, "cpu_s": ours_s, "published_cpu_s": theirs_s})
    if arguments.json:
        arguments.json.write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
