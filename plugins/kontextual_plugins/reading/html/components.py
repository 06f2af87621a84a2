"""Web components, as a page that was saved or made on a server holds them.

An element's first child is then a `<template shadowrootmode>`, which a browser shows in place of
the other children. Each of those appears where the template has a `<slot>` of its name.
"""

from collections import defaultdict
from collections.abc import Iterator

from selectolax.lexbor import LexborNode as Node

# The standard's, that of its drafts, and the one that Chrome writes into an mhtml file.
_SHADOW_ATTRIBUTES = "shadowrootmode", "shadowroot", "shadowmode"


class Components:
    """`slotted` holds the nodes that were read in a slot, and are not to be read again."""

    def __init__(self) -> None:
        self.slotted: set[int] = set()
        self._offered: list[dict[str, list[Node]]] = []  # By slot, for each open component.

    def template(self, node: Node) -> Iterator[Node]:
        if not _is_shown(node):
            return
        offered, child = defaultdict(list), node.next
        while child and not _is_shown(child):
            if child.is_text_node or child.is_element_node:
                offered[child.attributes.get("slot") or ""].append(child)
            child = child.next
        self._offered.append(offered)
        yield from node.template_fragments()[0].iter(include_text=True)
        self._offered.pop()

    def slot(self, node: Node) -> Iterator[Node]:
        name = node.attributes.get("name") or ""
        if not self._offered or name not in self._offered[-1]:
            yield from node.iter(include_text=True)
            return
        offered = self._offered.pop()  # A slot among these children is the outer component's.
        for child in offered.pop(name):
            yield child
            self.slotted.add(child.mem_id)
        self._offered.append(offered)


def _is_shown(node: Node) -> bool:
    return node.tag == "template" and any(name in node.attributes for name in _SHADOW_ATTRIBUTES)
