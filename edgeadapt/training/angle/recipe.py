"""Recipes: a model's design, and how it is trained."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from edgeadapt.angle.settings import Design
from edgeadapt.formats.settings import Settings, read_settings
from edgeadapt.formats.shipped import find_named

Share = Annotated[float, Field(ge=0, le=1)]


class Simulation(Settings):
    """Wearings made from the real ones, each with its own calibration. Spreads are deviations."""

    wearings: int = Field(ge=10, le=200_000)
    windows: int = Field(ge=4, le=1024)
    """For each wearing."""
    limited_share: Share
    """Of wearings whose calibration covers only part of the range."""
    beyond_share: Share
    """Of windows that come from anywhere in the recording, not from the calibration."""
    missing_share: Share
    """Of channels that are dead."""
    odd_share: Share
    """Of wearings unlike any seen: gains spread several times as far, and channels swap."""
    pad_gain_spread: Share
    channel_gain_spread: Share
    curve_spread: Share
    dwell_spread: Share
    pace_spread: Share
    lag_spread_s: Share
    max_noise: Share
    """In typical spans."""
    affine_spread: Share
    """Errors left in the affine layer, as by drift."""


class Schedule(Settings):
    steps: int | None = Field(default=None, ge=1, le=10_000_000)
    epochs: int | None = Field(default=None, ge=1, le=100_000)
    batch: int = Field(ge=1, le=8192)
    learning_rate: float = Field(gt=0, le=1)
    anneal: bool = False
    weight_decay: Share = 0.0
    descriptor_noise: float = Field(default=0.0, ge=0, le=10)
    """In deviations of each feature. It keeps a network from recognising single wearings."""

    @model_validator(mode="after")
    def _has_a_length(self) -> Self:
        if (self.steps is None) == (self.epochs is None):
            raise ValueError("give either steps or epochs")
        return self

    def step_count(self, examples: int) -> int:
        return self.steps or (self.epochs or 1) * -(-examples // self.batch)


class Recipe(Design):
    simulation: Simulation | None = None
    loss: Literal["absolute", "squared"]
    training: Schedule
    prior_training: Schedule | None = None
    tune: Literal["affine", "network", "affine_with_labels"] = "affine"
    """What a calibration changes. The last two are for comparison, in `evaluate` only."""

    @model_validator(mode="after")
    def _suits_the_prior(self) -> Self:
        if not (self.prior is None) == (self.simulation is None) == (self.prior_training is None):
            raise ValueError("prior, simulation and prior_training go together")
        return self


def read_recipe(name_or_path: str | Path) -> Recipe:
    path = find_named(name_or_path, "configs/recipes/angle", ".yaml", "angle recipe")
    return read_settings(path, Recipe)
