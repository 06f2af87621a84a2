"""Page numbers, from the marks that Word leaves where its pages broke when it last saved."""

from kontextual_plugins.extractors.word.markup import setting, unwrapped
from kontextual_plugins.reading.ooxml.names import Element, W, integer
from kontextual_plugins.reading.ooxml.parts import Package

_MARK, _BREAK, _TEXT, _SECTION = W + "lastRenderedPageBreak", W + "br", W + "t", W + "sectPr"
_FULLEST_PAGE = 6000  # characters


def page_numbers(package: Package, blocks: list[Element]) -> list[int] | None:
    """The page on which each block begins, or None unless that agrees with Word's own count.

    Other programs leave no marks, or change a file and keep its old marks and count.
    """
    statistics = [part.xml() for part in package.root.related("extended-properties")[:1]]
    if not statistics or not integer(statistics[0].findtext("{*}Words")):
        return None
    counter = _Counter(blocks)
    numbers = [counter.begin(block) for block in blocks]
    agrees = counter.page == integer(statistics[0].findtext("{*}Pages"))
    return numbers if agrees and counter.characters <= _FULLEST_PAGE * counter.page else None


class _Counter:
    def __init__(self, blocks: list[Element]) -> None:
        self.page = 1
        self.characters = 0
        self._just_broken = False
        # A section's properties stand at its end, and say how it began.
        sections = [section for block in blocks for section in block.iter(_SECTION)]
        self._next_starts = iter([setting(section, "type") for section in sections[1:]])

    def begin(self, block: Element) -> int:
        """Pass over a block, and give the page of its first text."""
        if block.tag != W + "tbl":
            return self._pass(block)
        pages = []
        for row in unwrapped(block):
            # Each cell of a row that breaks carries the mark.
            top, ends, just_broken = self.page, [self.page], self._just_broken
            for cell in row.iterchildren(W + "tc"):
                self.page, self._just_broken = top, just_broken
                pages.append(self._pass(cell))
                ends.append(self.page)
            self.page = max(ends)
        return pages[0] if pages else self.page

    def _pass(self, block: Element) -> int:
        first, ends_section = None, False
        for element in block.iter(_MARK, _BREAK, _TEXT, _SECTION):
            if element.tag == _TEXT:
                first, self._just_broken = first or self.page, False
                self.characters += len(element.text or "")
            elif element.tag == _MARK:  # Word often marks a break that the author made, too
                self.page += not self._just_broken
                self._just_broken = False
            elif element.tag == _SECTION:
                ends_section = True
            elif element.get(W + "type") == "page":
                self.page, self._just_broken = self.page + 1, True
        first = first or self.page
        if ends_section and next(self._next_starts, "continuous") != "continuous":
            self.page, self._just_broken = self.page + 1, True
        return first
