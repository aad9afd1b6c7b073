"""What a calibration tells the wearer, in words and as JSON."""

from collections.abc import Sequence

import numpy as np

from edgeadapt.activity.adaptation import Adapted
from edgeadapt.activity.heads import Confusion, macro_f1
from edgeadapt.activity.modalities.modality import Placement
from edgeadapt.errors import CalibrationRefused
from edgeadapt.kinds import Json

_NOTABLE_SHARE = 0.1
_MOST_CONFUSIONS = 5


def summarise(fit: Adapted, classes: Sequence[str], taught: bool) -> Json:
    learner = fit.recogniser.learner
    return {
        "taught": taught,
        "classes": list(classes),
        "score": round(macro_f1(fit.confusion), 3) if fit.confusion is not None else None,
        "confusions": _confusions(fit.confusion, classes) if fit.confusion is not None else [],
        "replay_kept": bool(learner.embedder.adapted_weights),
        "placement": dict(fit.placement.changes) if fit.placement else None,
        "unverified": fit.unverified and not taught,
        "self_taught_windows": fit.self_taught_windows,
    }


def refuse_guesswork(summary: Json, least_above_chance: float) -> None:
    score = summary["score"]
    if score is not None and score < 1 / len(summary["classes"]) + least_above_chance:
        raise CalibrationRefused(
            f"The activities could not be told apart (cross-validated score {score:.2f}). Check "
            "that the sensor is worn, do each one when it is prompted, and teach again."
        )


def in_words(summary: Json, placement: Placement | None, dead: Sequence[str]) -> str:
    classes = ", ".join(summary["classes"])
    sentences = [f"Learned {classes}." if summary["taught"] else f"Ready for {classes}."]
    if not summary["taught"]:
        sentences.append(_placement_in_words(placement))
    if dead:
        sentences.append(f"Faulty, and left out: {', '.join(dead)}.")
    if summary["score"] is None:
        return " ".join([*sentences, "The examples are too short to cross-validate."])
    sentences.append(f"Cross-validated score on the examples: {summary['score']:.2f}.")
    mistakes = [
        f"{each['shown']} was taken for {each['taken_for']} ({each['share']:.0%})"
        for each in summary["confusions"]
    ]
    sentences.append(f"Confused: {'; '.join(mistakes)}." if mistakes else "None get confused.")
    return " ".join(sentences)


def _placement_in_words(placement: Placement | None) -> str:
    if placement is None:
        return "The examples are used as they were taught, with no correction for the placement."
    corrections = [placement.in_words] if placement.in_words else []
    if not 0.8 <= placement.gain <= 1.25:
        corrections.append(f"a gain of {placement.gain:.2g}")
    if corrections:
        return f"Corrected for {' and '.join(corrections)}."
    return "The sensor sits as it did for the examples."


def _confusions(counts: Confusion, classes: Sequence[str]) -> list[Json]:
    shares = counts[:, :-1] / counts.sum(axis=1, keepdims=True)
    np.fill_diagonal(shares, 0)
    pairs = sorted(np.argwhere(shares >= _NOTABLE_SHARE).tolist(), key=lambda at: -shares[*at])
    return [
        {
            "shown": classes[shown],
            "taken_for": classes[answer],
            "share": round(float(shares[shown, answer]), 2),
        }
        for shown, answer in pairs[:_MOST_CONFUSIONS]
    ]
