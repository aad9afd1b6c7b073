"""A board's lines as a serial terminal saved them, turned into the lines of a table."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from edgeadapt.errors import EdgeAdaptError

_CLOCK = r"(\d+:\d\d:\d\d(?:[.,:]\d+)?)"
_VALUES = r"(?![-+]\d{4},)[-+.\d]+(?:, ?[-+.\d]+){2,}\s*$"  # A time zone is not the first of them.
_TERMINALS_CLOCK = re.compile(
    rf"\s*(?:(?:[\d/-]+ )?{_CLOCK}(?:\s*-?>|\s+(?={_VALUES}))"
    rf"|\[(?:[\d/-]+[ T])?{_CLOCK}(?:,\d+)?\](?: <\w+>)?"
    r"|(?:\x1b\[[\d;]*m)?[EWID] \((\d+)\) )"  # ESP-IDF's, in milliseconds.
)
# A bracket, or a label and then a value. A day and a time, or an address, are neither.
_LABELLED = re.compile(
    r"\s*[(\[{]|(?![\w ]*\w:\w\w:\w\w)[>$]?[^\W\d][\w ()\[\]/^.]*[:=]\s*[-+.\w(\[]"
)
_LINES_JUDGED = 7


def is_log(head: Sequence[str], wanted: Sequence[str]) -> bool:
    """From the last lines of the file's head, which are past any preamble."""
    lines = [line for line in head if re.search(r"\d", line)][-_LINES_JUDGED:]
    if len(lines) < 3:
        return False
    if 2 * sum(bool(_TERMINALS_CLOCK.match(line)) for line in lines) > len(lines):
        return True
    # A table's rows may start with text that looks like a label, such as a device's address.
    names = {name.casefold() for name in wanted if not name.isdecimal()}
    has_header = names and any(
        names <= set(re.split(r"\s*[,;\t]\s*", line.casefold().strip())) for line in head
    )
    is_labelled = [bool(_LABELLED.match(line)) for line in lines]
    return not has_header and any(is_labelled[-2:]) and 2 * sum(is_labelled) > len(lines)


def as_table(
    path: Path, head: list[str], rest: Iterable[str], wanted: Sequence[str]
) -> Iterator[str]:
    """Values with other labels, or none, take the `wanted` names. The time comes last."""
    from edgeadapt.formats.line_reader import LineReader

    for columns in ((), wanted):
        trial = LineReader(columns)
        for line in head:
            trial.take(_split_clock(line)[1])
        if form := trial.form:
            break
    else:
        kinds = [each.tag or ", ".join(each.labels) for each in trial.forms]
        if len(kinds) > 1:
            raise mixed_kinds(path, kinds)
        raise EdgeAdaptError(
            f"{path} looks like a terminal's log, but no line of numbers recurs in it. "
            "Give a table, or a log with one sample to a line."
        )
    titles = list(columns) or _titles(form.labels, form.units, head, wanted)
    yield "\t".join([*titles, "time"]) + "\n"
    reader, clocks, has_started = LineReader(columns), {}, False
    for number, line in enumerate(chain(head, rest)):
        clocks[number % 1024], text = _split_clock(line)  # The reader holds only a few lines back.
        for sample in reader.take(text, number % 1024):
            clock = clocks[int(sample.mark)]
            if reader.form == form:
                yield from ["nan\t" * len(titles) + f"{clock}\n"] * (
                    sample.spoiled_before * has_started
                )
                yield "\t".join([*map(repr, sample.values), clock]) + "\n"
                has_started = True


def mixed_kinds(path: Path, kinds: Sequence[str]) -> EdgeAdaptError:
    return EdgeAdaptError(
        f"{path} mixes several kinds of line ({'; '.join(kinds)}). Keep one kind, as with grep."
    )


def _split_clock(line: str) -> tuple[str, str]:
    found = _TERMINALS_CLOCK.match(line)
    if not found:
        return "", line.strip()
    return found[1] or found[2] or f"{found[3]}ms", line[found.end() :].strip()


def _titles(
    labels: list[str], units: list[str], head: list[str], wanted: Sequence[str]
) -> list[str]:
    if len(labels) == len(wanted) and not {*map(_plain, labels)} & {*map(_plain, wanted)}:
        labels = [""] * len(labels)  # As for a live sensor, other labels are taken in order.
    if not all(labels):
        printed = (re.split(r"\s*[,;\t]\s*", _split_clock(line)[1]) for line in head)
        headers = (
            words
            for words in printed
            if all(re.fullmatch(r"[^\W\d][^:=]*", each) for each in words)
        )
        named = (names for names in chain(headers, [list(wanted)]) if len(names) == len(labels))
        labels = next(named, [f"value {place}" for place in range(1, len(labels) + 1)])
    return [
        f"{label} ({unit})" if unit else label for label, unit in zip(labels, units, strict=True)
    ]


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())
