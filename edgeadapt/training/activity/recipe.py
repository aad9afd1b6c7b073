"""Recipes: a model's design, and the stages that pre-train it."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from edgeadapt.activity.settings import Design, SimClrSettings
from edgeadapt.formats.settings import Settings, read_settings
from edgeadapt.formats.shipped import find_named


class Stage(Settings):
    """A run of optimiser steps. Each step averages the gradients of its tasks (Algorithm 1)."""

    steps: int | None = Field(default=None, ge=1, le=10_000_000)
    epochs: int | None = Field(default=None, ge=1, le=100_000)
    """In place of `steps`: passes over windows that overlap by half."""
    domain_tasks: int = Field(default=0, ge=0, le=256)
    mixed_tasks: int = Field(default=0, ge=0, le=256)
    windows: int = Field(ge=2, le=4096)
    """In each task's query set, and as many again in its support set."""
    meta: bool = False
    """MetaSSL: replay on the support set, then take the query's gradient (Algorithm 2)."""
    contrast: Literal["windows", "within_domain", "labels"] = "windows"
    """What SimCLR tells apart in the query set. `within_domain` is DARLING."""
    examples_span_s: float = Field(default=1e6, gt=0, le=1e6)
    """With `labels`: how close together a class's examples are recorded."""
    new_placements: bool = False
    """Give each task a random placement of the sensor."""
    learning_rate: float = Field(gt=0, le=1)
    schedule: Literal["constant", "cosine"] = "constant"
    weight_decay: float = Field(default=0.0, ge=0, le=1)
    queue_learning_rate: float = Field(default=0.0, ge=0, le=10)

    @property
    def tasks(self) -> int:
        return self.domain_tasks + self.mixed_tasks

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.steps is None) == (self.epochs is None):
            raise ValueError("give either steps or epochs")
        if not self.tasks:
            raise ValueError("give domain_tasks, mixed_tasks or both")
        return self


class Recipe(Design):
    rate_hz: float | None = Field(default=None, gt=0, le=100_000)
    """None keeps the recordings' own."""
    settle_s: float = Field(default=0.0, ge=0, le=60)
    """Left out after each change of label, since prompts lead the movement."""
    stages: list[Stage] = Field(min_length=1, max_length=16)

    @model_validator(mode="after")
    def _stages_suit_the_objective(self) -> Self:
        simclr = self.objective if isinstance(self.objective, SimClrSettings) else None
        for stage in self.stages:
            if stage.contrast != "windows" and not simclr:
                raise ValueError(f"`contrast: {stage.contrast}` needs the simclr objective")
            if stage.queue_learning_rate and not (simclr and simclr.queue_size):
                raise ValueError("queue_learning_rate needs the simclr objective with a queue_size")
        return self


def read_recipe(name_or_path: str | Path) -> Recipe:
    path = find_named(name_or_path, "configs/recipes/activity", ".yaml", "activity recipe")
    return read_settings(path, Recipe)
