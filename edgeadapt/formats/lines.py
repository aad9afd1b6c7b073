"""The lines of text that boards print, whether they come live or from a log. No I/O.

A line is numbers with text between them. That text is its *layout*: a tag in front, and a label
and a unit for each value.
"""

import json
import math
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

MAX_LINE_CHARS = 2048

_BARE = re.compile(r"[-+.0-9eE, \t]+")
_NUMBER = re.compile(
    r"(?<![\w^.])(?<!\w-)"  # Not the end of a word, such as r1, m/s^2 or ch-1.
    r"(?!(?<=[a-z][ #\[]| #)\d+\]? ?[:=])"  # Nor of a label, such as "Sensor 1:" or "a[1]=".
    r"([-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|(?:nan|inf|ovf)\b(?!\s*[:=])))",
    re.IGNORECASE | re.ASCII,
)
# Colour codes, the time that a logger puts in front, and an NMEA checksum.
_DECORATION = re.compile(
    r"\x1b\[[\d;]*m"
    r"|^\[?(?:\d{4}-\d\d-\d\d[T ])?\d+:\d\d:\d\d(?:\.\d+(?:,\d+(?=\]))?)?Z?"
    r"(?:\]|(?=[\s,>]))\s*(?:->|<\w+>)?(?=.)"
    r"|(?<![^m])[EWID] \(\d+\) "
    r"|\*[0-9A-F]{2}$"
)
_DECIMAL_COMMA = re.compile(r"(?<![\d,.])(\d+),(\d+)(?![\d,.])")
_WORD = re.compile(r"(?:[^\W\d_]|[°%])[\w°%^/*·.-]*(?:(?: #?|[#\[])\d+\]?(?= ?[:=]))?")
_PUNCTUATION = re.compile(r"""(?: +- )?(?:[\s,;:=|/()\[\]{}<>"'$#*@&!~§]|->)*""")
_UNIT = re.compile(
    r"[a-zµμ°]+(?:/[\w^²]+)+|[°%]\w?|deg(?:rees)? ?[cf]?|rad|dps|counts|gauss|"
    r"[kmuµμnpc]?(?:[gvstfnmΩ]|ohms?|pa|hz)",
    re.IGNORECASE,
)
_BRACKETED = re.compile(r"[(\[]([^()\[\]]+)[)\]]")


class Layout(NamedTuple):
    tag: str
    labels: tuple[str, ...]
    units: tuple[str, ...]
    """Each of these has an entry for every value, which is empty if the line does not give it."""

    @property
    def is_bare(self) -> bool:
        return not (self.tag or any(self.labels) or any(self.units))


class Line(NamedTuple):
    layout: Layout
    values: list[float]
    """NaN or infinite where the board printed nan, inf or ovf."""


def parse_line(text: str) -> Line | None:
    """None if the line is damaged. A message has no values, and its words are the labels."""
    if len(text) > MAX_LINE_CHARS:
        return None
    if _BARE.fullmatch(text):
        try:
            values = list(map(float, text.replace(",", " ").split()))
            return Line(_bare_layout(len(values)), values)
        except ValueError:
            pass
    text = undecorated(text)
    if not text.replace("\t", " ").isprintable() or "\ufffd" in text:
        return None
    if text.startswith("{") and (line := _json_line(text)):
        return line
    if ";" in text.rstrip(";"):
        text = _DECIMAL_COMMA.sub(r"\1.\2", text)
    parts = _NUMBER.split(text)
    if len(parts) == 1:
        return Line(Layout("", tuple(_WORD.findall(text)), ()), [])
    layout = _layout(tuple(parts[::2]))
    values = [math.nan if part[-1] in "fF" else float(part) for part in parts[1::2]]
    return Line(layout, values) if layout else None


def undecorated(text: str) -> str:
    return _DECORATION.sub("", text).strip()


@lru_cache(maxsize=8)
def _bare_layout(count: int) -> Layout:
    return Layout("", ("",) * count, ("",) * count)


@lru_cache(maxsize=128)
def _layout(spans: tuple[str, ...]) -> Layout | None:
    """From the text before each value, and after the last."""
    if not all(spans[1:-1]) or not all(_PUNCTUATION.fullmatch(_WORD.sub("|", s)) for s in spans):
        return None
    units, headings = [], [spans[0]]
    for place, span in enumerate(spans[1:], start=2):
        unit, heading = _split_unit(span, is_last=place == len(spans))
        units.append(unit)
        headings.append(heading)
    tag, headings[0] = _split_tag(headings[0], [_label(each) for each in headings[1:-1]])
    stated = [_bracketed_unit(heading) or _bracketed_unit(tag) for heading in headings]
    units = [after or before for after, before in zip(units, stated, strict=False)]
    return Layout(tag, tuple(map(_label, headings[:-1])), tuple(units))


def _split_unit(span: str, *, is_last: bool) -> tuple[str, str]:
    """The unit of the value before `span`, and the rest, which labels the next value."""
    word = _WORD.match(span, len(span) - len(span.lstrip(" §([")))
    if word and not span[word.end() :].lstrip(" \"'").startswith((":", "=")):
        ends_the_part = span[word.end() :].lstrip(" )]").startswith((",", ";", "|"))
        if is_last or ends_the_part or _UNIT.fullmatch(word[0]):
            return word[0], span[word.end() :]
    return "", span


def _split_tag(heading: str, later_labels: list[str]) -> tuple[str, str]:
    """The text before the first value is a tag, a label, or a tag and then a label."""
    words = list(_WORD.finditer(_BRACKETED.sub(lambda unit: " " * len(unit[0]), heading)))
    if later_labels and not later_labels[0]:
        return heading.strip().rstrip("([{< ") if _label(heading) else "", ""
    for earlier, last in reversed(list(pairwise(words))):
        is_set_apart = bool(heading[earlier.end() : last.start()].strip(" "))
        # As in "Acceleration X: 1, Y: 2".
        is_like_the_next = later_labels and last is words[-1] and len(last[0]) == 1
        if is_set_apart or (is_like_the_next and len(later_labels[0]) == 1):
            return heading[: last.start()].strip().rstrip("([{<\"' "), heading[last.start() :]
    return "", heading


def _bracketed_unit(text: str) -> str:
    return next((each for each in _BRACKETED.findall(text) if _UNIT.fullmatch(each)), "")


def _label(heading: str) -> str:
    words = _WORD.findall(heading)
    return " ".join(word for word in words if word != _bracketed_unit(heading))


def _json_line(text: str) -> Line | None:
    """Nested keys are joined by underscores. Texts with no digit, such as a type, are the tag."""
    try:
        leaves = list(_leaves(json.loads(text, parse_int=float), ""))
    except (ValueError, RecursionError):
        return None
    tags, labels, values = [], [], []
    for label, leaf in leaves:
        if isinstance(leaf, str) and not re.fullmatch(r"-?\d+\.?\d*", leaf):
            tags += [] if re.search(r"\d\d", leaf) else [leaf]
        elif not isinstance(leaf, bool):
            labels.append(label)
            values.append(math.nan if leaf is None else float(leaf))
    return Line(Layout(" ".join(tags), tuple(labels), ("",) * len(labels)), values)


def _leaves(node: Any, label: str) -> Iterator[tuple[str, Any]]:
    if not isinstance(node, dict | list):
        yield label, node
        return
    for key, child in node.items() if isinstance(node, dict) else enumerate(node, start=1):
        yield from _leaves(child, f"{label}_{key}" if label else str(key))
