"""What a word processor's style makes of a paragraph: a heading, list item, quote or code."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby

from msgspec import Struct

from kontextual import BlockKind
from kontextual_plugins.reading.content import Item, Paragraph, paragraphs

_OUTLINE_LEVELS = range(9)  # any other means body text
# Word stores its own styles under English names. Other programs translate them.
_HEADING = re.compile(
    r"(?:heading|überschrift|titre|t[ií]tulo|titolo|encabezado|kop|rubrik|overskrift|otsikko"
    r"|nagłówek|nadpis|címsor|başlık|заголовок|标题|標題|見出し|제목) ?([1-9])"
)
_LIST = re.compile(r"list ?(?:bullet|number) ?([1-9]?)")
_KINDS: dict[BlockKind, re.Pattern[str]] = {
    "paragraph": re.compile("^subtitle$"),
    "quote": re.compile(r"\bquot(e|ations?)$|^block ?(text|quote)$"),
    "caption": re.compile(r"\bcaption$"),
    "code": re.compile(r"^(source ?)?code( ?(block|listing|sample))?$|preformatted|^verbatim$"),
}


class Role(Struct, frozen=True):
    """What a paragraph is. `level` and `marker` belong to a list item or heading."""

    kind: BlockKind = "paragraph"
    level: int = 1
    marker: str | None = None
    is_title: bool = False

    def named(self, style: str) -> "Role":
        """The role of a style of that name, which is this one if the name means nothing."""
        return _role_of(style) or self

    def outlined(self, outline: int | None) -> "Role":
        """This role at an outline level, which counts from 0."""
        if outline is None:
            return self
        if outline in _OUTLINE_LEVELS:
            return Role("heading", outline + 1, is_title=self.is_title)
        return BODY if self.kind == "heading" and not self.is_title else self

    def numbered(self, depth: int, marker: str | None) -> "Role":
        """This role in a list. `depth` counts from 0; `marker` is empty for a bullet."""
        if marker is None:  # It shows none, whatever its style is called.
            return BODY if self.kind == "list_item" else self
        if self.kind in ("paragraph", "list_item", "quote"):
            return Role("list_item", max(depth + 1, self.level), marker or None)
        return Role(self.kind, self.level, marker or None, self.is_title)


BODY = Role()


@lru_cache(maxsize=1024)
def _role_of(style: str) -> Role | None:
    name = style.partition(",")[0].strip().lower()  # aliases follow a comma
    if name == "title":
        return Role("heading", is_title=True)
    if match := _HEADING.fullmatch(name):
        return Role("heading", int(match[1]))
    if match := _LIST.fullmatch(name):
        return Role("list_item", int(match[1] or 1))
    return next((Role(kind) for kind, names in _KINDS.items() if names.search(name)), None)


def with_listings(items: Iterable[Item]) -> list[Item]:
    """A word processor has a paragraph for each line of code. Make each listing one block."""
    joined: list[Item] = []
    for is_code, group in groupby(items, lambda i: isinstance(i, Paragraph) and i.kind == "code"):
        if is_code:
            lines = paragraphs(group)
            links = [link for line in lines for link in line.links]
            joined.append(Paragraph("code", "\n".join(line.text for line in lines), links))
        else:
            joined += group
    return joined
