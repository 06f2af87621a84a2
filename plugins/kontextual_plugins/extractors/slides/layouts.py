"""What a slide inherits: its placeholders take position and bullets from a layout and a master."""

from functools import cached_property
from typing import NamedTuple

from kontextual_plugins.reading.ooxml.names import Element, P, first, is_on
from kontextual_plugins.reading.ooxml.parts import Part

TREE = f"{P}cSld/{P}spTree"
_ON_MASTER = {"ctrTitle": "title", "subTitle": "body", "obj": "body"}


class Placeholder(NamedTuple):
    kind: str
    number: str


def placeholder(shape: Element) -> Placeholder | None:
    found = first(shape[0], P + "nvPr", P + "ph") if len(shape) else None
    return None if found is None else Placeholder(found.get("type", "obj"), found.get("idx", "0"))


def shows_template(root: Element) -> bool:
    """Whether a slide or layout shows the fixed shapes of the template behind it."""
    return is_on(root.get("showMasterSp", "1"))


class Template:
    """A layout, or the master behind it."""

    def __init__(self, part: Part, master: "Template | None") -> None:
        self.part = part
        self.master = master
        self.root = part.xml()

    def ancestors(self, wanted: Placeholder) -> list[Element]:
        """The shapes that a slide's placeholder inherits from, nearest first."""
        by_number, by_kind = self._placeholders
        shape = by_number.get(wanted.number) if self.master else None
        if shape is None:
            kind = wanted.kind if self.master else _ON_MASTER.get(wanted.kind, wanted.kind)
            shape = by_kind.get(kind)
        if shape is None:
            return self.master.ancestors(wanted) if self.master else []
        further = self.master.ancestors(placeholder(shape) or wanted) if self.master else []
        return [shape, *further]

    def body_styles(self) -> list[Element]:
        return (self.master or self).root.findall(f"{P}txStyles/{P}bodyStyle")

    @cached_property
    def _placeholders(self) -> tuple[dict[str, Element], dict[str, Element]]:
        by_number: dict[str, Element] = {}
        by_kind: dict[str, Element] = {}
        for shape in self.root.iterfind(f"{TREE}/{P}sp"):
            if found := placeholder(shape):
                by_number.setdefault(found.number, shape)
                by_kind.setdefault(found.kind, shape)
        return by_number, by_kind


class Templates:
    """The layouts and masters of a presentation, each parsed when a slide first uses it."""

    def __init__(self) -> None:
        self._parsed: dict[str, Template] = {}

    def layout_of(self, slide: Part) -> Template | None:
        return self._behind(slide, "slideLayout")

    def _behind(self, owner: Part, kind: str) -> Template | None:
        for part in owner.related(kind):
            if part.name not in self._parsed:
                master = self._behind(part, "slideMaster") if kind == "slideLayout" else None
                self._parsed[part.name] = Template(part, master)
            return self._parsed[part.name]
        return None
