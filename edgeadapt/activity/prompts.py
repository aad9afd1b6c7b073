"""What a wearer is asked to do, and for how long: lessons to teach, a tour to re-adapt."""

from edgeadapt.activity.class_names import check_class_names
from edgeadapt.tracking.estimator import Step

_COUNTDOWN_S = 3.0
_REACTION_S = 1.0
_LESSON_WINDOWS = 10
_SHORTEST_LESSON_S, _LONGEST_LESSON_S = 6.0, 30.0
# Cross-validation needs this many, however long they take.
_FEWEST_LESSON_WINDOWS = 4
_TOUR_WINDOWS = 25
_SHORTEST_TOUR_S = 45.0


def lesson_steps(names: tuple[str, ...], window_s: float) -> list[Step]:
    check_class_names(names)
    usual_s = min(max(_LESSON_WINDOWS * window_s, _SHORTEST_LESSON_S), _LONGEST_LESSON_S)
    return [
        Step(
            f"{name}, until the next prompt",
            max(usual_s, _FEWEST_LESSON_WINDOWS * window_s),
            countdown_s=_COUNTDOWN_S,
            reaction_s=_REACTION_S,
            label=name,
        )
        for name in names
    ]


def tour_step(window_s: float) -> Step:
    return Step(
        "Go through all the activities that you taught, in any order",
        round(max(_SHORTEST_TOUR_S, _TOUR_WINDOWS * window_s)),
        countdown_s=_COUNTDOWN_S,
    )
