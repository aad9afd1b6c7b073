"""Where training starts: a header that suits the recipe and the recordings, and random weights."""

from collections.abc import Sequence
from math import prod

import numpy as np

from edgeadapt.activity.embedding import spans_a_window, weight_shapes
from edgeadapt.activity.front_end import network_input
from edgeadapt.activity.objectives import objective_for
from edgeadapt.activity.objectives.simclr import QUEUE, SimClr
from edgeadapt.activity.settings import MAX_CHANNELS, MUSCLE_SENSORS, ActivitySettings, Design
from edgeadapt.compute.backend import Floats
from edgeadapt.compute.numpy_backend import NumpyBackend
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.model_file import MAX_MODEL_BYTES, ModelFile, ModelHeader
from edgeadapt.messages import BYTES_PER_MB
from edgeadapt.training.activity.recipe import Recipe
from edgeadapt.training.activity.recordings import Recording
from edgeadapt.training.activity.windows import WindowPool

_WINDOWS_FOR_SCALE = 2000
_WINDOWS_AT_ONCE = 128


def untrained_model(
    recordings: Sequence[Recording], recipe: Recipe, seed: int
) -> tuple[ModelFile, WindowPool]:
    signals = [recording.signal for recording in recordings]
    channels = signals[0].channels
    _check_channels(recordings, recipe)
    fastest = max(signals, key=lambda signal: signal.rate_hz)
    rate_hz = recipe.rate_hz or fastest.rate_hz
    units = "g" if recipe.sensor == "imu" else signals[0].units or "counts"
    pool = WindowPool(recordings, recipe, rate_hz, units)
    rng = np.random.default_rng(seed)
    settings = ActivitySettings(
        **{name: getattr(recipe, name) for name in Design.model_fields},
        channel_count=len(channels),
        ring=recipe.sensor in MUSCLE_SENSORS and all(signal.ring for signal in signals),
        input_scale=_typical_size(pool.windows(pool.draw(_WINDOWS_FOR_SCALE, None, rng)), recipe),
    )
    _check_network(settings)
    weights = random_weights(settings, rng)
    if QUEUE in weights:
        _fill_queue(weights, settings, pool, rng)
    header = ModelHeader(
        kind="activity",
        channel_sets=[list(channels)],
        units=units,
        rate_hz=rate_hz,
        recorded_rate_hz=fastest.rate_hz,
        recorded_units=fastest.units or units,
        credit=" ".join(dict.fromkeys(each.credit for each in recordings if each.credit)),
        settings=settings.model_dump(mode="json"),
    )
    return ModelFile(recipe.sensor, header, weights), pool


def random_weights(settings: ActivitySettings, rng: np.random.Generator) -> dict[str, Floats]:
    """He-normal kernels; dense layers as PyTorch starts them."""
    weights = {}
    for name, shape in weight_shapes(settings).items():
        if name.endswith("kernel"):
            weight = rng.standard_normal(shape) * (2 / prod(shape[:-1])) ** 0.5
        elif name.endswith("matrix"):
            weight = rng.uniform(-1, 1, shape) * shape[-2] ** -0.5
        elif name == QUEUE:
            weight = rng.standard_normal(shape)
        else:
            weight = np.full(shape, name.endswith("gain"))
        weights[name] = weight.astype(np.float32)
    return weights


def _fill_queue(
    weights: dict[str, Floats],
    settings: ActivitySettings,
    pool: WindowPool,
    rng: np.random.Generator,
) -> None:
    """The queue starts as the untrained network's projections of real windows."""
    simclr = objective_for(settings)
    assert isinstance(simclr, SimClr)
    for start in range(0, len(weights[QUEUE]), _WINDOWS_AT_ONCE):
        rows = weights[QUEUE][start : start + _WINDOWS_AT_ONCE]
        windows = pool.windows(pool.draw(len(rows), None, rng)) / settings.input_scale
        rows[:] = simclr.project(NumpyBackend(), weights, network_input(windows, settings), None)


def _typical_size(windows: Floats, recipe: Recipe) -> float:
    movement = windows - windows.mean(axis=1, keepdims=True, dtype=np.float64)
    if not np.ptp(windows, axis=1).any():
        raise EdgeAdaptError("The readings never change. Check --channels.")
    if recipe.sensor == "imu":
        return 1.0  # Gravity.
    if recipe.sensor == "pad" and recipe.network.front_end == "compressed":
        return float(np.sqrt(np.mean(movement**2)))
    return float(np.sqrt(np.mean(np.square(windows, dtype=np.float64))))


def _check_channels(recordings: Sequence[Recording], recipe: Recipe) -> None:
    count = len(recordings[0].signal.channels)
    if count > MAX_CHANNELS:
        raise EdgeAdaptError(f"A model reads up to {MAX_CHANNELS} channels. Name fewer.")
    for recording in recordings:
        if len(recording.signal.channels) != count:
            raise EdgeAdaptError(
                f"{recordings[0].name} has {count} channels and {recording.name} has "
                f"{len(recording.signal.channels)}. Choose the same ones from each with --channels."
            )
    if recipe.sensor == "imu" and count % 3:
        raise EdgeAdaptError(
            f"An IMU's channels come in threes (x, y, z), the accelerometer first, but there are "
            f"{count}. Choose them with --channels, or name another --sensor."
        )


def _check_network(settings: ActivitySettings) -> None:
    if not spans_a_window(settings):
        raise EdgeAdaptError(
            f"A window of {settings.window_rows} rows is too short for this recipe's network. "
            "Lengthen it with --window-rows, or choose another recipe."
        )
    if 4 * sum(map(prod, weight_shapes(settings).values())) > MAX_MODEL_BYTES:
        raise EdgeAdaptError(
            "This recipe's network is past the limit for a model, "
            f"{MAX_MODEL_BYTES // BYTES_PER_MB} MB. "
            "Give its layers less width or fewer taps."
        )
