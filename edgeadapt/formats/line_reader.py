"""From the lines that a board prints to its samples. No I/O.

A sample is one line, or a cycle of labelled lines. Layouts that keep recurring are data; the rest
are boot messages or damage. Lines with different tags are never merged.
"""

import math
import re
from collections import Counter, deque
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from edgeadapt.formats.lines import Layout, Line, parse_line, undecorated

_HEADING = re.compile(r".*:|[-=*#\[].*[-=*#\]]")
_WINDOW_LINES = 256
_CYCLES_TO_CHOOSE = 3
_RAREST_SHARE = 0.1  # Of the commonest layout. A rarer one is a status message.
_BY_POSITION, _BARE_VALUES, _BY_LABEL = 1, 2, 3


class Form(NamedTuple):
    """The lines that make up one sample, in order. They share a tag."""

    lines: tuple[Layout, ...]

    @property
    def tag(self) -> str:
        return self.lines[0].tag

    @property
    def labels(self) -> list[str]:
        return [label for line in self.lines for label in line.labels]

    @property
    def units(self) -> list[str]:
        return [unit for line in self.lines for unit in line.units]


class LineSample(NamedTuple):
    values: list[float]
    spoiled_before: int
    """How many damaged samples came just before this one."""
    mark: float
    """That of its last line."""


class _Section(NamedTuple):
    heading: str
    layouts: set[Layout]


class LineReader:
    """Turns lines into samples, and holds the first few back until their layouts have recurred.

    With `columns`, a sample has those values: by label if the lines name them all, or else by
    position. With none, it has every value, and `form.labels` names them.
    """

    def __init__(self, columns: Sequence[str] = (), tag: str | None = None) -> None:
        self.bad_lines = 0
        self.form: Form | None = None
        """What is being read. None if no recurring form fits the columns, or if several do."""
        self.forms: list[Form] = []
        """Every form that recurs, for telling a person why none is being read."""
        self.other_tags: deque[str] = deque(maxlen=8)
        """Of the latest lines that `tag` left out."""
        self._columns = [_plain(name) for name in columns]
        self._tag = (tag or "").strip().casefold()
        self._header: tuple[str, ...] = ()
        self._window: deque[Layout] = deque()
        self._counts: Counter[Layout] = Counter()
        self._recurring: set[Layout] = set()
        self._places: list[int] = []
        self._has_sections = False
        self.reset()

    def reset(self) -> None:
        """Forget any unfinished sample, because the next line does not follow on from the last."""
        self._held: deque[tuple[Line, float]] = deque(maxlen=_WINDOW_LINES)
        self._parts: list[list[float]] = []
        self._spoiled = 0
        self._is_in_step = False
        self._section: _Section | None = None
        self._last_section: _Section | None = None

    def take(self, text: str, mark: float = 0.0) -> list[LineSample]:
        """The samples that this line completes. `mark` is any number, such as the line's time."""
        line = self._parse(text)
        if line is None:
            self._spoil()
        elif line.values:
            self._held.append((line, mark))
            self._note(line.layout)
        return self._read_held() if self._recurring else []

    def _parse(self, text: str) -> Line | None:
        line = parse_line(text)
        if line and not line.values:
            self._note_message(undecorated(text), line.layout.labels)
            return line
        if line and self._section and not line.layout.tag:
            line = self._in_section(line)
        if self._tag:
            return self._if_tagged(undecorated(text), line)
        if line and line.layout.is_bare and len(self._header) == len(line.values):
            return Line(line.layout._replace(labels=self._header), line.values)
        return line

    def _note_message(self, text: str, words: tuple[str, ...]) -> None:
        if words and self._columns and set(map(_plain, words)) >= set(self._columns):
            self._header = words
        elif words and _HEADING.fullmatch(text):
            self._last_section, self._section = self._section, _Section(text, set())

    def _in_section(self, line: Line) -> Line:
        """Headings are tags once two of them, such as Accel: and Gyro:, lead to the same lines."""
        section, last = self._section, self._last_section
        assert section
        if line.layout in section.layouts:
            self._section = None  # It was a boot message.
            return line
        section.layouts.add(line.layout)
        if last and last.heading != section.heading and line.layout in last.layouts:
            self._has_sections = True
        if not self._has_sections and not self._tag:
            return line
        return Line(line.layout._replace(tag=section.heading), line.values)

    def _if_tagged(self, text: str, line: Line | None) -> Line | None:
        if text.casefold().startswith(self._tag):
            rest = text[len(self._tag) :].lstrip()
            # A tag that ends inside a label, as ">Acc" does in ">AccX:1", leaves the label whole.
            is_in_label = not re.search(r"\d", self._tag) and not re.match(r"[-+.]*\d", rest)
            return line if is_in_label else parse_line(rest)
        if line and line.layout.tag.casefold().startswith(self._tag):
            return line
        self.other_tags += [line.layout.tag or line.layout.labels[0]] if line else []
        return Line(Layout("", (), ()), [])

    def _note(self, layout: Layout) -> None:
        self._window.append(layout)
        self._counts[layout] += 1
        if len(self._window) > _WINDOW_LINES:
            oldest = self._window.popleft()
            self._counts[oldest] -= 1
            if not self._counts[oldest]:
                del self._counts[oldest]
        if self.form and layout in self.form.lines:
            return
        most = max(self._counts.values())
        recurring = {
            each for each, count in self._counts.items() if count >= max(2, _RAREST_SHARE * most)
        }
        if most < _CYCLES_TO_CHOOSE:
            is_certain = not layout.tag and self._rank(Form((layout,))) > _BY_POSITION
            recurring = {layout} if is_certain else self._recurring
        if recurring != self._recurring:
            self._recurring = recurring
            self._choose()

    def _choose(self) -> None:
        layouts = [layout for layout in dict.fromkeys(self._window) if layout in self._recurring]
        singles = [Form((layout,)) for layout in layouts]
        cycles = [
            self._cycle(labelled)
            for tag in dict.fromkeys(layout.tag for layout in layouts)
            if len(labelled := [e for e in layouts if e.tag == tag and all(e.labels)]) > 1
        ]
        cycles = [cycle for cycle in cycles if len(set(cycle.labels)) == len(cycle.labels)]
        in_cycles = {layout for cycle in cycles for layout in cycle.lines}
        self.forms = cycles + [form for form in singles if form.lines[0] not in in_cycles]
        candidates = {*singles, *map(self._named_lines, cycles)} if self._columns else self.forms
        best = max(map(self._rank, candidates), default=0)
        fitting = [form for form in candidates if best and self._rank(form) == best]
        form = fitting[0] if len(fitting) == 1 else None
        if form != self.form:
            self.form, self._parts = form, []
            self._places = self._places_in(form) if form else []

    def _cycle(self, layouts: list[Layout]) -> Form:
        """A link may open at any line of a cycle, so it starts at the label that sorts first."""
        order = [layout for layout in self._window if layout in layouts]
        follows = Counter(pairwise(order))
        lines = [min(layouts, key=self._sort_key)]
        while rest := [layout for layout in layouts if layout not in lines]:
            lines.append(max(rest, key=lambda layout: follows[lines[-1], layout]))
        return Form(tuple(lines))

    def _sort_key(self, layout: Layout) -> tuple[bool, str]:
        label = _plain(layout.labels[0])
        return [label] != self._columns[:1], re.sub(r"\d+", lambda n: n[0].zfill(8), label)

    def _named_lines(self, cycle: Form) -> Form:
        """Less the lines that no column needs, if the labels name every column."""
        if self._rank(cycle) != _BY_LABEL:
            return cycle
        wanted = set(self._columns)
        return Form(tuple(line for line in cycle.lines if wanted & set(map(_plain, line.labels))))

    def _rank(self, form: Form) -> int:
        """How surely a form holds the columns; 0 if it cannot."""
        labels = list(map(_plain, form.labels))
        if not self._columns:
            return _BY_POSITION
        if all(labels.count(column) == 1 for column in self._columns):
            return _BY_LABEL
        in_place = zip(labels, self._columns, strict=False)
        if len(labels) != len(self._columns) or any(
            label != column and label in self._columns for label, column in in_place
        ):
            return 0
        return _BARE_VALUES if form.lines[0].is_bare else _BY_POSITION

    def _places_in(self, form: Form) -> list[int]:
        labels = list(map(_plain, form.labels))
        if self._rank(form) == _BY_LABEL:
            return [labels.index(column) for column in self._columns]
        return list(range(len(labels)))

    def _read_held(self) -> list[LineSample]:
        samples = []
        while self._held:
            line, mark = self._held.popleft()
            if values := self._assemble(line):
                samples.append(LineSample(values, self._spoiled, mark))
                self._spoiled = 0
        return samples

    def _assemble(self, line: Line) -> list[float] | None:
        lines = self.form.lines if self.form else ()
        if line.layout not in lines:
            if not self._is_other_message(line.layout):
                self._spoil()
            return None
        if line.layout != lines[len(self._parts)]:
            if self._is_in_step:
                self._spoil()
            self._parts, self._is_in_step = [], False
            if line.layout != lines[0]:
                return None
        self._parts.append(line.values)
        self._is_in_step = True
        if len(self._parts) < len(lines):
            return None
        values = line.values if len(lines) == 1 else [v for part in self._parts for v in part]
        self._parts = []
        values = [values[place] for place in self._places]
        if math.isfinite(sum(values)):
            return values
        self._spoil()
        return None

    def _is_other_message(self, layout: Layout) -> bool:
        """Whether it starts with a word that samples do not have, as "Battery: 80" does."""
        first = layout.tag or layout.labels[0]
        return bool(self.form and first and first not in (self.form.tag, *self.form.labels))

    def _spoil(self) -> None:
        self.bad_lines += 1
        self._spoiled += 1
        self._parts, self._is_in_step = [], False


def _plain(name: str) -> str:
    """So that the label "Acc X" names the column acc_x."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name
