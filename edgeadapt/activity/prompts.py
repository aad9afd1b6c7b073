"""The wearer's own names for their activities, and the prompts that ask for them."""

from collections.abc import Sequence
from dataclasses import replace

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.kinds import UNKNOWN_ACTIVITY
from edgeadapt.tracking.estimator import Step

MAX_CLASSES = 64
MAX_NAME_CHARS = 64
_COUNTDOWN_S = 3.0
_REACTION_S = 1.0
_EXAMPLE_WINDOWS = 10
_SHORTEST_EXAMPLE_S, _LONGEST_EXAMPLE_S = 6.0, 30.0
# Cross-validation needs this many, however long they take.
_FEWEST_EXAMPLE_WINDOWS = 4
_UNLABELLED_WINDOWS = 25
_SHORTEST_UNLABELLED_S = 45.0


def teaching_steps(names: tuple[str, ...], window_s: float, rounds: int, adds: bool) -> list[Step]:
    """With several `rounds`, each name comes that many times, since repeats differ."""
    check_class_names(names, fewest=1 if adds else 2)
    usual_s = min(max(_EXAMPLE_WINDOWS * window_s, _SHORTEST_EXAMPLE_S), _LONGEST_EXAMPLE_S)
    steps = [
        Step(
            f"{name}, until the next prompt",
            max(usual_s, _FEWEST_EXAMPLE_WINDOWS * window_s) / rounds,
            countdown_s=_COUNTDOWN_S,
            reaction_s=_REACTION_S,
            label=name,
        )
        for name in names * rounds
    ]
    # The earlier activities show how the sensor sits now, against how it sat for their examples.
    earlier = replace(unlabelled_step(window_s), prompt="Go through the activities taught earlier")
    return [earlier, *steps] if adds else steps


def unlabelled_step(window_s: float) -> Step:
    return Step(
        "Go through all the activities that you taught, in any order",
        round(max(_SHORTEST_UNLABELLED_S, _UNLABELLED_WINDOWS * window_s)),
        countdown_s=_COUNTDOWN_S,
    )


def name_key(name: str) -> str:
    """Names that differ only in letter case or spacing are one name."""
    return " ".join(name.split()).casefold()


def check_class_names(names: Sequence[str], fewest: int = 2) -> None:
    if not fewest <= len(names) <= MAX_CLASSES:
        raise EdgeAdaptError(
            f"A model tells 2 to {MAX_CLASSES} activities apart, and this is {len(names):,}. "
            "Name each one, such as walk,sit,stand."
        )
    keys = [name_key(name) for name in names]
    for index, (name, key) in enumerate(zip(names, keys, strict=True)):
        if not 0 < len(key) <= MAX_NAME_CHARS or any(map(_is_control, name)):
            raise EdgeAdaptError(
                f"{name[:MAX_NAME_CHARS]!r} cannot name an activity. "
                f"Use 1 to {MAX_NAME_CHARS} characters on one line."
            )
        if key == UNKNOWN_ACTIVITY:
            raise EdgeAdaptError(
                f"{name!r} is the answer for movement that was not taught. Choose another name."
            )
        if key in keys[:index]:
            raise EdgeAdaptError(f"{name!r} is named twice. Name each activity once.")


def _is_control(character: str) -> bool:
    return character < " " or "\x7f" <= character <= "\x9f" or "\ud800" <= character <= "\udfff"
