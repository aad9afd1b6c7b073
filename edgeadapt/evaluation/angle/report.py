"""Scores as a table, as JSON, and as a picture of estimates against the truth."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import rich.console
import rich.table

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.evaluation.angle.scoring import Score
from edgeadapt.formats.atomic import replacing
from edgeadapt.kinds import Json

JSON_VERSION = 1
FORMATS = (".png", ".svg", ".pdf")
MAX_PANELS = 8
SHOWN_S = 60.0
_TABLES = (
    {
        "Error": "{error_deg:.2f}°",
        "Peak error": "{peak_error_deg:.1f}°",
        "Peak slope": "{peak_slope:.2f}",
        "Uncertainty": "±{uncertainty_deg:.0f}°",
        "Within it": "{covered:.0%}",
        "Empty": "{empty:.1%}",
    },
    {
        "Bias": "{bias_deg:+.1f}°",
        "RMSE": "{rmse_deg:.1f}°",
        "95% limits of agreement": "{agreement_low_deg:+.1f}° to {agreement_high_deg:+.1f}°",
    },
)


@dataclass(frozen=True, slots=True)
class Result:
    scores: Sequence[Any]
    """`Score`s, unless the protocol counts something other than errors of angle."""
    summary: Json

    @property
    def angle_scores(self) -> list[Score]:
        return [score for score in self.scores if isinstance(score, Score)]


def print_results(results: Mapping[str, Result], *, by_recording: bool) -> None:
    console = rich.console.Console(markup=False, highlight=False)
    rows = [(name, each.summary) for name, each in results.items() if "error_deg" in each.summary]
    if by_recording:
        [(_, summary)] = rows
        rows = [*((each["name"], each) for each in summary["recordings"]), ("Mean", summary)]
    for columns in _TABLES if rows else ():
        table = rich.table.Table(rich.table.Column(overflow="fold"), box=None, padding=(0, 1, 0, 0))
        for heading in columns:
            table.add_column(heading, justify="right")
        for name, figures in rows:
            table.add_row(name, *(_cell(form, figures) for form in columns.values()))
        console.print(table, "")
    for group, result in results.items():
        if "error_deg" not in result.summary:
            console.print(f"{group}: {json.dumps(result.summary, indent=1)}", soft_wrap=True)
        scores = result.angle_scores
        for refusal in dict.fromkeys(filter(None, (score.refusal for score in scores))):
            names = dict.fromkeys(score.name for score in scores if score.refusal == refusal)
            console.print(
                f"{group}: {', '.join(names)}: refused, so scored as a constant. {refusal}",
                soft_wrap=True,
            )


def _cell(form: str, figures: Json) -> str:
    try:
        return form.format_map({key: value for key, value in figures.items() if value is not None})
    except KeyError:
        return ""


def write_json(results: Mapping[str, Result], path: Path) -> None:
    summaries = {name: each.summary for name, each in results.items()}
    with replacing(path) as draft:
        draft.write_text(json.dumps({"version": JSON_VERSION, "results": summaries}, indent=1))


def check_plot_path(path: Path) -> None:
    if path.suffix.casefold() not in FORMATS:
        raise EdgeAdaptError(f"Cannot plot to {path}. End its name in {', '.join(FORMATS)}.")


def plot_scores(results: Mapping[str, Result], path: Path) -> None:
    """The first minute of a few recordings, taken evenly from those given."""
    from matplotlib.figure import Figure  # Takes half a second.

    titled = [
        (f"{name}, {score.name}", score) for name in results for score in results[name].angle_scores
    ]
    if not titled:
        raise EdgeAdaptError("These protocols score no angles to draw. Leave out --plot.")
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
