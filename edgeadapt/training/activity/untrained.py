"""Where training starts: a header that suits the recipe and the recordings, and random weights."""

from collections.abc import Sequence
from math import prod

import numpy as np

from edgeadapt.activity.modalities import MODALITIES
from edgeadapt.activity.modalities.modality import Modality
from edgeadapt.activity.selfreplay.embedder import spans_a_window, weight_shapes
from edgeadapt.activity.selfreplay.replay import objective_for
from edgeadapt.activity.selfreplay.simclr import QUEUE, SimClr
from edgeadapt.activity.settings import MAX_CHANNELS, ActivitySettings, Design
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
    kind = MODALITIES[recipe.sensor]
    units = kind.model_units(signals[0])
    settings = ActivitySettings(
        **{name: getattr(recipe, name) for name in Design.model_fields},
        channel_count=len(channels),
        ring=kind.may_be_a_ring and all(signal.ring for signal in signals),
        input_scale=1,
    )
    modality, rng = kind(settings, rate_hz, units, settings.ring), np.random.default_rng(seed)
    pool = WindowPool(recordings, recipe, modality)
    sample = pool.windows(pool.draw(_WINDOWS_FOR_SCALE, None, rng))
    if not np.ptp(sample, axis=1).any():
        raise EdgeAdaptError("The readings never change. Check --channels.")
    modality.settings = settings.model_copy(update={"input_scale": modality.input_scale(sample)})
    _check_network(modality)
    weights = random_weights(modality, rng)
    if QUEUE in weights:
        _fill_queue(weights, modality, pool, rng)
    header = ModelHeader(
        kind="activity",
        channel_sets=[list(channels)],
        units=units,
        rate_hz=rate_hz,
        recorded_rate_hz=fastest.rate_hz,
        recorded_units=fastest.units or units,
        credit=" ".join(dict.fromkeys(each.credit for each in recordings if each.credit)),
        settings=modality.settings.model_dump(mode="json"),
    )
    return ModelFile(recipe.sensor, header, weights), pool


def random_weights(modality: Modality, rng: np.random.Generator) -> dict[str, Floats]:
    """He-normal kernels; dense layers as PyTorch starts them."""
    weights = {}
    for name, shape in weight_shapes(modality).items():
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
    modality: Modality,
    pool: WindowPool,
    rng: np.random.Generator,
) -> None:
    """The queue starts as the untrained network's projections of real windows."""
    simclr = objective_for(modality)
    assert isinstance(simclr, SimClr)
    for start in range(0, len(weights[QUEUE]), _WINDOWS_AT_ONCE):
        rows = weights[QUEUE][start : start + _WINDOWS_AT_ONCE]
        windows = pool.windows(pool.draw(len(rows), None, rng)) / modality.settings.input_scale
        rows[:] = simclr.project(NumpyBackend(), weights, modality.network_input(windows), None)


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


def _check_network(modality: Modality) -> None:
    if not spans_a_window(modality):
        raise EdgeAdaptError(
            f"A window of {modality.settings.window_rows} rows is too short for this network. "
            "Lengthen it with --window-rows, or choose another recipe."
        )
    if 4 * sum(map(prod, weight_shapes(modality).values())) > MAX_MODEL_BYTES:
        raise EdgeAdaptError(
            "This recipe's network is past the limit for a model, "
            f"{MAX_MODEL_BYTES // BYTES_PER_MB} MB. "
            "Give its layers less width or fewer taps."
        )
