"""An element's text as a sentence, with what the inline markup of documents means spelled out."""

from collections.abc import Container

from msgspec.structs import replace

from kontextual_plugins.extractors.data.elements import Element, local
from kontextual_plugins.reading.marks import LOWERED, PLAIN, RAISED, Marks, Run, spell

# The names that JATS, DocBook, TEI, DITA and feeds have for these things.
PARAGRAPHS = {"p", "para", "simpara", "paragraph"}
BLOCKS = PARAGRAPHS | {"table", "table-wrap", "fig", "list", "itemizedlist", "orderedlist"}
_SPACED = BLOCKS | {"br", "lb", "break", "li", "item", "td", "th", "surname", "given-names"}
_MARKS: dict[str | None, dict[str, object]] = {
    **{name: {"script": RAISED} for name in ("sup", "superscript")},
    **{name: {"script": LOWERED} for name in ("sub", "subscript", "inf")},
    **{name: {"struck": True} for name in ("strike", "strikethrough", "line-through", "del")},
}
_LOOKS = {"hi": "rend", "emphasis": "role"}  # These name their look in an attribute.


def sentence(element: Element, without: Container[Element] = ()) -> str:
    """The text on one line. The readings of any ruby follow it, as they would split its words."""
    if len(element) == 0:
        return " ".join((element.text or "").split())
    runs: list[Run] = []
    readings: list[str] = []

    def gather(parent: Element, name: str, marks: Marks) -> None:
        if name == "math":
            runs.append(Run(_formula(parent), marks))
            return
        if changes := _MARKS.get(parent.get(_LOOKS[name]) if name in _LOOKS else name):
            marks = marks if parent is element else replace(marks, **changes)
        runs.append(Run(parent.text or "", marks))
        # A formula may come as MathML, and again as TeX with a whole preamble.
        for child in (parent.findall("{*}math") if name == "alternatives" else None) or parent:
            child_name = local(child)
            gap = " " if child_name in _SPACED else ""
            runs.append(Run(gap, marks))
            if name == "ruby" and child_name in ("rt", "rp"):
                readings.extend([f"({sentence(child)})"] * (child_name == "rt"))
            elif child not in without:
                gather(child, child_name, marks)
            runs.append(Run(gap + (child.tail or ""), marks))

    gather(element, local(element), PLAIN)
    return " ".join([*spell([run for run in runs if run.text]).split(), *readings])


def _formula(math: Element) -> str:
    # Imported here, because few files have formulas.
    from kontextual_plugins.reading.mathml import mathml_text

    return mathml_text(math)
