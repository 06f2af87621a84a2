"""Gather a paragraph run by run, with its links, its fields and what is anchored in it."""

from collections.abc import Iterable, Iterator

from kontextual_plugins.reading.content import Item, Link, Note, Paragraph
from kontextual_plugins.reading.fields import Field
from kontextual_plugins.reading.marks import PLAIN, Marks, Run, spell
from kontextual_plugins.reading.roles import BODY, Role

_DEEPEST_FIELD = 20  # One that lies deeper is read as part of the field around it.
_LONGEST_SPAN = 200  # In runs, so that links or ruby within each other cannot multiply a text.


class Line:
    """A `start` is what `position` was when the link or word began."""

    def __init__(self) -> None:
        self.runs: list[Run] = []
        self.links: list[Link] = []
        self._hidden: list[Run] = []
        self._anchored: list[Item] = []
        self._equations: list[str] = []
        self._readings: list[tuple[int, int, str]] = []  # start, end and reading of each word
        self._fields: list[Field] = []
        self._ignored_fields = 0

    @property
    def position(self) -> int:
        return len(self.runs)

    @property
    def is_blank(self) -> bool:
        return not any(run.text.strip() for run in self.runs)

    @property
    def is_hidden(self) -> bool:
        """Whether all its text is hidden, so that Word neither shows nor numbers it."""
        return bool(self._hidden) and self.is_blank

    @property
    def field(self) -> Field | None:
        """The innermost open field."""
        return self._fields[-1] if self._fields else None

    def add(self, text: str, marks: Marks = PLAIN) -> None:
        if not text:
            return
        run = Run(text, marks)
        if self._fields:
            for field in reversed(self._fields):
                if field.result is None:
                    field.instruction.append(text)
                    return
                field.result.append(run)
        (self._hidden if marks.hidden else self.runs).append(run)

    def add_equation(self, text: str) -> None:
        self._equations.append(text)
        self.add(text)

    def add_reading(self, reading: str, start: int) -> None:
        """Note how the word since `start` is spoken. Ruby often spells a word sign by sign."""
        if not (reading.strip() and 0 < self.position - start <= _LONGEST_SPAN):
            return
        if self._readings and self._readings[-1][1] == start:
            start, _, before = self._readings.pop()
            reading = before + reading.strip()
        self._readings.append((start, self.position, reading.strip()))

    def cite(self, label: str, notes: Iterable[Item], marks: Marks = PLAIN) -> None:
        """Add the mark of a footnote or endnote, which is not raised: `2019[1]`."""
        self.add(label, Marks(hidden=marks.hidden))
        self.attach(notes)

    def link(self, target: str | None, start: int) -> None:
        self._link(target, self.runs[start : start + _LONGEST_SPAN])

    def attach(self, items: Iterable[Item]) -> None:
        """Add what is anchored here, such as a comment or a text box, after this paragraph."""
        self._anchored += items

    def begin_field(self, field: Field | None = None) -> None:
        if len(self._fields) < _DEEPEST_FIELD:
            self._fields.append(field or Field())
        else:
            self._ignored_fields += 1

    def begin_result(self) -> None:
        if self._fields and not self._ignored_fields and self._fields[-1].result is None:
            self._fields[-1].result = []

    def end_field(self) -> None:
        if self._ignored_fields:
            self._ignored_fields -= 1
        elif self._fields:
            field, start = self._fields.pop(), self.position
            self._link(field.target(), field.result or [])
            if not field.result:
                text, reading = field.shown()
                self.add(text)
                self.add_reading(reading, start)

    def end_fields(self) -> None:
        while self._fields:
            self.end_field()

    def end(self, role: Role = BODY) -> list[Item]:
        """The paragraph and what hangs on it. Open fields go on in the next one."""
        items: list[Item] = []
        text, kind = spell(self.runs) if self.runs else "", role.kind
        if self._equations:
            kind = "equation" if kind == "paragraph" and self._is_equation(text) else kind
            self._equations = []
        if (text and not text.isspace()) or self.links or kind == "code":
            level, marker, is_title = role.level, role.marker, role.is_title
            items.append(Paragraph(kind, text, self.links, level, marker, is_title=is_title))
            self.links = []
        if self._hidden or self._readings or self._anchored:
            items += self._asides()
            self._hidden, self._readings, self._anchored = [], [], []
        self.runs = []
        for field in self._fields:
            field.end_paragraph()
        return items

    def _asides(self) -> Iterator[Item]:
        if self._hidden:
            yield Note("paragraph", [Paragraph("paragraph", spell(self._hidden))], hidden=True)
        if self._readings:  # Within the sentence they would split its words.
            words = (f"{spell(self.runs[a:b]).strip()} ({said})" for a, b, said in self._readings)
            yield Note("note", [Paragraph("note", ", ".join(dict.fromkeys(words)))])
        yield from self._anchored

    def _is_equation(self, text: str) -> bool:
        return text.split() == " ".join(self._equations).split()

    def _link(self, target: str | None, runs: list[Run]) -> None:
        # A table of contents links every line to a bookmark that the program made up.
        if target and not target.startswith(("#_Toc", "#__RefHeading")):
            self.links.append(Link(target, spell(runs)))
