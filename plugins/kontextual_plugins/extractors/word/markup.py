"""Read WordprocessingML's way of spelling values and wrapping content."""

from collections.abc import Iterator

from kontextual_plugins.reading.ooxml.names import MC, Element, W, chosen, is_on

VAL = W + "val"
REMOVED = {W + "del", W + "moveFrom"}
_WRAPPERS = {W + name for name in ("sdt", "sdtContent", "customXml", "ins", "moveTo", "smartTag")}


def child(element: Element | None, name: str) -> Element | None:
    return None if element is None else next(element.iterchildren(W + name), None)


def children(element: Element | None) -> dict[str, Element]:
    """The children by their tags, for asking several things at the price of one."""
    return {} if element is None else {found.tag: found for found in element}


def setting(element: Element | None, name: str) -> str | None:
    """The value of a child such as `<w:pStyle w:val="Title"/>`."""
    found = child(element, name)
    return None if found is None else found.get(VAL)


def switch(element: Element | None, name: str) -> bool | None:
    """A child such as `<w:b/>`, which is on unless it says otherwise; None if it is absent."""
    found = child(element, name)
    return None if found is None else is_on(found.get(VAL, "1"))


def unwrapped(container: Element) -> Iterator[Element]:
    """The children, looking through content controls and tracked insertions."""
    for element in container:
        if element.tag in _WRAPPERS:
            yield from unwrapped(element)
        elif element.tag == MC + "AlternateContent":
            yield from unwrapped(chosen(element))
        else:
            yield element
