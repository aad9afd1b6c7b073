"""Recipes: a model's design, and how it is trained."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from edgeadapt.angle.joints import joint_named
from edgeadapt.angle.settings import Design
from edgeadapt.formats.settings import Settings, read_settings
from edgeadapt.formats.shipped import find_named, shipped_path

_FOLDER = "configs/recipes/angle"

Share = Annotated[float, Field(ge=0, le=1)]


class Simulation(Settings):
    """Wearings made from the real ones, each with its own calibration. Spreads are deviations."""

    movements: int = Field(ge=10, le=100_000)
    pads: int = Field(ge=1, le=64)
    """For each movement."""
    windows: int = Field(ge=1, le=256)
    """For each pad."""

    limited_share: Share
    """Of calibrations that cover only part of the range."""
    later_share: Share
    """Of windows that come from other strokes than the calibration's."""
    later_limited_share: Share
    unhurried_share: Share
    """Of movements that are several times slower, with pauses at their ends."""
    held_share: Share = 0.06
    """Of windows in which the joint is made to stand still. 0 for a fabric that relaxes."""
    blended_share: Share
    """Of movements whose curves are moved towards another recording's, or away from them."""
    dwell_spread: Share
    """Of how long the joint stays near either end. 0 keeps the recorded rests and holds."""
    pace_spread: Share
    lag_spread_s: Share
    scatter_spread: Share
    """Of how far the readings stray from their usual curve."""
    max_noise: Share
    """In typical spans."""

    odd_share: Share
    """Of pads unlike any seen: gains and warps spread several times as far, and channels swap."""
    missing_share: Share
    """Of channels that are dead."""
    pad_gain_spread: Share
    gain_spread: Share
    crosstalk_spread: Share
    warp_spread: Share
    """Bends all the channels' curves alike; `curve_spread` bends each alone."""
    curve_spread: Share
    shape_spread: Share
    """Of responses added to a channel, as a share of the strongest span."""
    later_gain_spread: Share
    drift_spread: Share
    """With `later_gain_spread`, how far the affine layer is off by the time of a window."""


class Schedule(Settings):
    steps: int | None = Field(default=None, ge=1, le=10_000_000)
    epochs: int | None = Field(default=None, ge=1, le=100_000)
    batch: int = Field(ge=1, le=8192)
    learning_rate: float = Field(gt=0, le=1)
    anneal: bool = False
    weight_decay: Share = 0.0
    descriptor_noise: float = Field(default=0.0, ge=0, le=10)
    """In deviations of each feature. It keeps a network from recognising single wearings."""
    descriptor_dropout: float = Field(default=0.0, ge=0, le=0.9)
    """The share of features hidden, so that no single one is relied on."""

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
        if self.tune != "affine" and not self.adaptation:
            raise ValueError(f"tune: {self.tune} needs the section adaptation")
        return self


def recipe_for(joint: str | None) -> Recipe:
    """The one that is used if none is named: the joint's own if it has one."""
    name = joint_named(joint).name
    return read_recipe(name if shipped_path(f"{_FOLDER}/{name}.yaml").exists() else "default")


def read_recipe(name_or_path: str | Path) -> Recipe:
    path = find_named(name_or_path, _FOLDER, ".yaml", "angle recipe")
    return read_settings(path, Recipe)
