"""Results as JSON, as a table and as confusion plots."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from rich.table import Table

from edgeadapt.activity.heads import Confusion, macro_f1
from edgeadapt.evaluation.activity.harness import Outcome
from edgeadapt.evaluation.activity.runs import Result
from edgeadapt.formats.atomic import replacing
from edgeadapt.kinds import UNKNOWN_ACTIVITY, Json

FORMAT_VERSION = 1
_HEADINGS = (
    *("Protocol", "Shots", "Macro F1", "Replayed", "Classical", "Unknown", "Refused"),
    *("Live F1", "Live, replayed", "Delay"),
)


def summarise(results: Sequence[Result]) -> Json:
    """Macro F1 within each trial; then the mean over trials; then mean and spread over seeds."""
    groups: dict[tuple[str, int], list[Result]] = {}
    for result in results:
        groups.setdefault((result.protocol, result.shots), []).append(result)
    rows = [
        {"protocol": name, "shots": shots} | _scores(group)
        for (name, shots), group in groups.items()
    ]
    return {"format_version": FORMAT_VERSION, "results": rows}


def as_table(summary: Json) -> Table:
    table = Table(*_HEADINGS, box=None)
    for row in summary["results"]:
        live, replayed = row["live"] or {}, row["replayed"] or {}
        table.add_row(
            row["protocol"],
            str(row["shots"]),
            f"{row['macro_f1']:.3f} ± {row['macro_f1_sd']:.3f}",
            f"{replayed['macro_f1']:.3f}" if replayed else "",
            f"{row['classical_macro_f1']:.3f}",
            f"{row['unknown_share']:.1%}",
            str(row["refused"]),
            f"{live['macro_f1']:.3f}" if live else "",
            f"{replayed['live']['macro_f1']:.3f}" if replayed.get("live") else "",
            "" if live.get("median_delay_s") is None else f"{live['median_delay_s']:.2f} s",
        )
    return table


def plot_confusions(summary: Json, path: Path) -> None:
    """One panel for each protocol, at its most shots."""
    from matplotlib.figure import Figure

    rows = {
        row["protocol"]: row for row in sorted(summary["results"], key=lambda row: row["shots"])
    }
    columns = min(3, len(rows))
    figure = Figure(figsize=(6 * columns, 6 * -(-len(rows) // columns)), layout="constrained")
    for index, row in enumerate(rows.values(), start=1):
        axes = figure.add_subplot(-(-len(rows) // columns), columns, index)
        counts, classes = np.array(row["confusion"]), row["classes"]
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        for shown, answer in np.argwhere(shares >= 0.02):
            share = shares[shown, answer]
            colour = "white" if share > 0.5 else "black"
            axes.text(
                answer, shown, f"{100 * share:.0f}", ha="center", va="center", c=colour, size=7
            )
        # Class names are users' text, which must not be read as TeX.
        answers = [*classes, UNKNOWN_ACTIVITY]
        axes.set_xticks(range(len(answers)), answers, rotation=90, parse_math=False)
        axes.set_yticks(range(len(classes)), classes, parse_math=False)
        title = f"{row['protocol']}, {row['shots']} shots: F1 {row['macro_f1']:.3f}"
        axes.set(title=title, xlabel="Answer (% of windows)", ylabel="Truth")
    with replacing(path) as draft:
        figure.savefig(draft, format=path.suffix[1:].casefold())


def _scores(results: Sequence[Result]) -> Json:
    outcomes = [result.outcome for result in results]
    by_seed: dict[int, list[float]] = {}
    by_trial: dict[str, list[float]] = {}
    for result in results:
        score = macro_f1(result.outcome.confusion)
        by_seed.setdefault(result.seed, []).append(score)
        by_trial.setdefault(result.outcome.trial, []).append(score)
    means = [float(np.mean(scores)) for scores in by_seed.values()]
    classes, confusion = _pooled(outcomes)
    return {
        "macro_f1": float(np.mean(means)),
        "macro_f1_sd": float(np.std(means)),
        "macro_f1_by_seed": means,
        "macro_f1_by_trial": {name: float(np.mean(scores)) for name, scores in by_trial.items()},
        "forced_macro_f1": _forced(outcomes),
        "classical_macro_f1": float(np.mean([macro_f1(each.classical) for each in outcomes])),
        "unknown_share": float(confusion[:, -1].sum() / confusion.sum()),
        "refused": sum(each.refusal is not None for each in outcomes),
        "refusals": {each.trial: each.refusal for each in outcomes if each.refusal},
        "live": _live(outcomes),
        "replayed": _replayed([result.outcome for result in results if not result.seed]),
        "classes": classes,
        "confusion": confusion.tolist(),
    }


def _replayed(outcomes: Sequence[Outcome]) -> Json | None:
    if not any(each.replayed for each in outcomes):
        return None
    later = [each.replayed or each for each in outcomes]
    before, after = (np.mean([macro_f1(e.confusion) for e in part]) for part in (outcomes, later))
    return {
        "macro_f1": float(after),
        "gain": float(after - before),
        "forced_macro_f1": _forced(later),
        "dropped": sum(each.refusal is not None for each in later),
        "live": _live(later),
    }


def _forced(outcomes: Sequence[Outcome]) -> float:
    return float(np.mean([0 if e.forced is None else macro_f1(e.forced) for e in outcomes]))


def _live(outcomes: Sequence[Outcome]) -> Json | None:
    streams = [each.live for each in outcomes if each.live]
    if not streams:
        return None
    delays_s = sorted(delay_s for each in streams for delay_s in each.delays_s) or [np.inf]
    median_s = delays_s[len(delays_s) // 2]
    return {
        "macro_f1": float(np.mean([macro_f1(each.confusion) for each in streams])),
        "median_delay_s": float(median_s) if np.isfinite(median_s) else None,
    }


def _pooled(outcomes: Sequence[Outcome]) -> tuple[list[str], Confusion]:
    classes = list(dict.fromkeys(name for each in outcomes for name in each.classes))
    total = np.zeros((len(classes), len(classes) + 1), np.int64)
    for each in outcomes:
        places = [classes.index(name) for name in each.classes]
        total[np.ix_(places, [*places, -1])] += each.confusion
    return classes, total
