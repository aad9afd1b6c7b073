"""A picture of estimates against the truth."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.evaluation.angle.scoring import Score
from edgeadapt.formats.atomic import replacing

FORMATS = (".png", ".svg", ".pdf")
MAX_PANELS = 8
SHOWN_S = 60.0


def check_plot_path(path: Path) -> None:
    if path.suffix.casefold() not in FORMATS:
        raise EdgeAdaptError(f"Cannot plot to {path}. End its name in {', '.join(FORMATS)}.")


def plot_scores(titled: Sequence[tuple[str, Score]], path: Path) -> None:
    """The first minute of a few recordings, taken evenly from those given."""
    chosen = np.linspace(0, len(titled) - 1, min(len(titled), MAX_PANELS)).round().astype(int)
    figure = Figure(figsize=(12, 0.6 + 2.1 * len(chosen)), layout="constrained")
    panels = figure.subplots(len(chosen), squeeze=False)[:, 0]
    for axes, (title, score) in zip(panels, (titled[index] for index in chosen), strict=True):
        shown = slice(round(SHOWN_S * score.rate_hz))
        estimated, bound = score.estimated_deg[shown], score.uncertainty_deg[shown]
        time_s = np.arange(len(estimated)) / score.rate_hz
        axes.fill_between(
            time_s, estimated - bound, estimated + bound, alpha=0.2, label="Uncertainty"
        )
        axes.plot(time_s, score.true_deg[shown], color="black", linewidth=1, label="Truth")
        axes.plot(time_s, estimated, linewidth=1, label="Estimate")
        outcome = "refused" if score.refusal else f"{score.figures()['error_deg']:.1f}° mean error"
        axes.set_title(f"{title}: {outcome}", loc="left", parse_math=False)
        axes.set_ylabel("Flexion (°)")
    panels[-1].set_xlabel("Seconds scored")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    with replacing(path) as draft:
        figure.savefig(draft)
