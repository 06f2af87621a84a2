"""XML namespaces as lxml spells them in a tag, and small helpers to read elements."""

import re

from kontextual_plugins.reading.package import Element as Element

A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
C = "{http://schemas.openxmlformats.org/drawingml/2006/chart}"
CX = "{http://schemas.microsoft.com/office/drawing/2014/chartex}"
DGM = "{http://schemas.openxmlformats.org/drawingml/2006/diagram}"
M = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
MC = "{http://schemas.openxmlformats.org/markup-compatibility/2006}"
P = "{http://schemas.openxmlformats.org/presentationml/2006/main}"
R = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"

# The extensions whose content is read: shapes, groups, charts, equations, ink, emoji and VML. A
# slicer holds no text, and its fallback only apologises.
_UNDERSTOOD = re.compile(
    r"(?:wordprocessing(?:Shape|Group|Canvas|Drawing|Ink)|chartex|symex|model3d|slicer|vml)$"
    r"|office/(?:word/2010/wordml|(?:drawing|powerpoint)/2010/main)$|openxmlformats\.org"
)


def local_name(element: Element) -> str:
    """The tag without its namespace."""
    return element.tag.rpartition("}")[2]


def first(element: Element | None, *path: str) -> Element | None:
    """The first child with each tag of the path in turn. It takes half the time of `find`."""
    for tag in path:
        element = None if element is None else next(element.iterchildren(tag), None)
    return element


def attribute(element: Element | None, tag: str, name: str) -> str | None:
    """An attribute of the first child with that tag, if there is one."""
    found = first(element, tag)
    return None if found is None else found.get(name)


def integer(value: str | None, default: int = 0) -> int:
    """A whole number, also where its writer spelled it `2.0`."""
    try:
        return default if value is None else int(float(value))
    except (ValueError, OverflowError):
        return default


def is_on(value: str | None) -> bool:
    """Whether a boolean attribute is set."""
    return value in ("1", "true", "on")


def chosen(alternatives: Element) -> Element:
    """The one branch to read of an `mc:AlternateContent`, which holds the same content twice."""
    for branch in alternatives:
        needs = [branch.nsmap.get(prefix, "") for prefix in branch.get("Requires", "").split()]
        if all(map(_UNDERSTOOD.search, needs)):  # The fallback comes last, and requires nothing.
            return branch
    return alternatives[0] if len(alternatives) else alternatives
