"""RTF's equations, which spell the elements of Office Math as groups."""

from lxml import etree

from kontextual_plugins.reading.ooxml.equations import equation_text
from kontextual_plugins.reading.ooxml.names import Element, M
from kontextual_plugins.reading.rtf.definitions import Definitions
from kontextual_plugins.reading.rtf.syntax import Group


def equation(group: Group, definitions: Definitions) -> str:
    root = etree.Element(M + "oMath")
    _convert(group, root, definitions)
    return equation_text(root)


def _convert(group: Group, parent: Element, definitions: Definitions) -> None:
    for child in group.items:
        if not isinstance(child, Group) or child.name == "mmathPict":
            continue
        name = child.name or ""
        if parent.tag.endswith("Pr") and name.startswith("m"):
            etree.SubElement(parent, M + name[1:]).set(M + "val", definitions.text(child).strip())
        elif name.startswith("m") and name not in ("m", "mr"):
            _convert(child, etree.SubElement(parent, M + name[1:]), definitions)
        elif any(isinstance(item, Group) for item in child.items) and name != "mr":
            _convert(child, parent, definitions)
        else:
            etree.SubElement(parent, M + "t").text = definitions.text(child)
