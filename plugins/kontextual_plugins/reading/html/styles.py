"""As much CSS as it takes to tell what a desktop browser shows."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, SelectolaxError

# Each selector costs a pass over the page.
MAX_SELECTORS = 1000

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_DISPLAY = re.compile(r"(?:^|;)\s*display\s*:\s*([\w-]+)\s*(!\s*important)?", re.IGNORECASE)
_OTHER_DEVICE = re.compile(r"@(?!media|layer|supports)|print|speech|max-(?:device-)?width|\bnot\b")
_NAME = re.compile(r"[.#][\w-]+")
_ZERO = re.compile(r"0+(?:\.0*)?[a-z%]*")


class Style(NamedTuple):
    """What a `style` attribute says. None leaves the matter to the parent or the style sheet."""

    display: str | None = None
    visible: bool | None = None
    legible: bool | None = None
    keeps_lines: bool = False
    word_list: str = ""  # `mso-list`, with which Word and Outlook make paragraphs into lists


@lru_cache(maxsize=1024)
def inline_style(text: str) -> Style:
    pairs = (pair.partition(":") for pair in text.lower().replace("!important", "").split(";"))
    said = {name.strip(): value.strip() for name, _, value in pairs}
    zero = {name for name, value in said.items() if _ZERO.fullmatch(value)}
    clipped = said.get("overflow") == "hidden" and not zero.isdisjoint({"height", "max-height"})
    visibility = said.get("visibility")
    return Style(
        "none" if clipped and "padding-bottom" not in said else said.get("display"),
        visibility not in ("hidden", "collapse") if visibility else None,
        "font-size" not in zero if said.keys() & {"font-size", "font"} else None,
        said.get("white-space", "").startswith("pre"),
        said.get("mso-list", ""),
    )


def displays(tree: LexborHTMLParser) -> dict[int, str]:
    """The `display` that the page's own style sheets give to elements, by `mem_id`."""
    sheets = [
        s.text() for s in tree.css("style") if not _OTHER_DEVICE.search(s.attrs.sget("media"))
    ]
    rules = [rule for sheet in sheets if "display" in sheet for rule in _display_rules(sheet)]
    if not rules:
        return {}
    names = {f"#{node.id}" for node in tree.css("[id]")}
    names.update(f".{c}" for node in tree.css("[class]") for c in node.attrs.sget("class").split())
    rules = [rule for rule in rules if names.issuperset(_NAME.findall(rule[1]))]
    found: dict[int, str] = {}
    for _, selector, display in sorted(rules[:MAX_SELECTORS], key=_precedence):
        try:
            found.update((node.mem_id, display) for node in tree.css(selector))
        except SelectolaxError:
            continue  # A browser, too, skips a selector that it does not know.
    return found


def _display_rules(sheet: str) -> Iterator[tuple[bool, str, str]]:
    """Whether it is important, the selector and the value of each rule that sets `display`."""
    preludes: list[str] = []
    foreign = 0  # how many of the open at-rules are for another device
    pieces = re.split(r"([{}])", _COMMENT.sub("", sheet))
    for text, brace in zip(pieces[::2], pieces[1::2], strict=False):
        if brace == "{":
            preludes.append(text.rpartition(";")[2].strip())
            foreign += _is_foreign(preludes[-1])
        elif preludes:
            selectors = preludes.pop()
            foreign -= _is_foreign(selectors)
            if not foreign and "display" in text and (values := _DISPLAY.findall(text)):
                value, important = values[-1]
                for selector in selectors.split(","):
                    if not re.search(r"[@&]|::|:(?:hover|focus|before|after)", selector):
                        yield bool(important), selector.strip(), value.lower()


def _is_foreign(prelude: str) -> bool:
    return prelude.startswith("@") and bool(_OTHER_DEVICE.search(prelude.lower()))


def _precedence(rule: tuple[bool, str, str]) -> tuple[int, ...]:
    important, selector, _ = rule
    tags = len(re.findall(r"(?:^|[\s>+~])\w", selector))
    return important, selector.count("#"), sum(map(selector.count, ".[:")), tags
