"""Parse RTF into a tree of groups that holds only what bears on content."""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple, Self

from msgspec import Struct

from kontextual import ExtractionError
from kontextual_plugins.reading.noise import without_noise

MAX_DEPTH = 150

# Control words come in runs, which a file repeats for each paragraph or span of the same look.
_TOKEN = re.compile(
    rb"((?:\\(?!bin(?![a-zA-Z]))[a-zA-Z]++(?:-?\d{1,10})?+ ?+)++)|([^\\{}\r\n]+)|([{}])"
    rb"|((?:\\'[0-9a-fA-F]{2})+)|\\bin(-?\d{1,10})? ?|\\(.)",
    re.DOTALL,
)
_WORD = re.compile(r"([a-zA-Z]+)(-?\d+)?")
_HOLE = re.compile(rb"\0{8,}|\xff{16,}")  # What a failing disk leaves in place of text.
# Each choice begins with a plain byte, which lets the search skip ahead.
_BRACE = re.compile(rb"[{}]|\\(?:[\\{}]|bin(\d{1,10}) ?)|\0\0{7}|\xff\xff{15}")
_BINARY = re.compile(rb"\\bin(\d{1,10}) ?")
_PARAGRAPH = re.compile(rb"\\pard?\b")
_NO_TEXT = {"fonttbl", "stylesheet", "info", "pict", "sp"}
CHARACTERS = {
    "tab": "\t",
    "line": "\n",
    "column": "\n",
    "pmartabqr": "\t",
    "pindtabqr": "\t",
    "emdash": "—",
    "endash": "–",
    "emspace": " ",
    "enspace": " ",
    "qmspace": " ",
    "lquote": "‘",
    "rquote": "’",
    "ldblquote": "“",
    "rdblquote": "”",
    "bullet": "•",
    "zwj": "\u200d",
    "zwnj": "\u200c",
    "~": "\xa0",
    "_": "-",
    "-": "\xad",
}


class Word(Struct, frozen=True, gc=False):
    name: str
    number: int | None = None


class Group:
    """`name` is the first control word, which may say where the group's text belongs.

    Of the `items`, bytes are text in the current font's encoding, and strings need no decoding.
    `binary` is where its raw bytes lie in the file, or all of a group that was passed over.
    """

    __slots__ = ("binary", "is_optional", "items", "name")

    def __init__(self) -> None:
        self.name: str | None = None
        self.is_optional = False
        self.binary = slice(0)
        self.items: list[Group | Word | bytearray | str] = []

    def groups(self, name: str) -> "Iterator[Group]":
        """The groups of that name at any depth."""
        for item in self.items:
            if isinstance(item, Group):
                yield from [item] if item.name == name else item.groups(name)

    def words(self) -> dict[str, int]:
        """The group's own control words. One without a number counts as 1."""
        found = (item for item in self.items if isinstance(item, Word))
        return {word.name: 1 if word.number is None else word.number for word in found}

    def add_text(self, text: bytes) -> None:
        self.name = self.name or ""
        # The second byte of a Chinese or Japanese character may be written as a plain letter.
        if self.items and isinstance(last := self.items[-1], bytearray):
            last += text
        else:
            self.items.append(bytearray(text))


class Tree(NamedTuple):
    """`losses` tell of damage. Its unescaped text above ASCII is UTF-8, or in a code page."""

    root: Group
    losses: list[str]
    holds_code_page: bool
    holds_utf8: bool


def parse(data: bytes, words: Container[str], skipped: Container[str]) -> Tree:
    """Keep the given control words, and pass over the groups whose names are `skipped`."""
    start = data.find(b"{\\rtf", 0, 1024)
    if start < 0:
        raise ExtractionError("extraction.corrupt", "It does not begin as an RTF file does.")
    data = _without_noise(data)
    parser = _Parser(data, words, skipped).run(start)
    # Word processors escape every byte above 127, while a program that fills a template puts in
    # its own UTF-8, whatever the template declares.
    holds_utf8 = bool(parser.unescaped) and _is_utf8(b" ".join(parser.unescaped))
    if holds_utf8:
        parser = _Parser(data, words, skipped, holds_utf8).run(start)
    losses = ["A part of the file has been wiped."] * parser.has_hole
    if parser.open:
        losses.append("The file is cut short, or lacks closing braces.")
    return Tree(parser.root, losses, bool(parser.unescaped) and not holds_utf8, holds_utf8)


def _without_noise(data: bytes) -> bytes:
    """What `\\bin` announces may be any bytes."""
    pieces: list[bytes] = []
    done = 0
    while found := _BINARY.search(data, done):
        end = found.end() + int(found[1])
        pieces += without_noise(data[done : found.start()]), data[found.start() : end]
        done = end
    return b"".join([*pieces, without_noise(data[done:])])


def _is_utf8(text: bytes) -> bool:
    import chardet

    return chardet.detect(text, compat_names=False)["encoding"] == "utf-8"


class _Parser:
    """`unescaped` gathers the runs of text that are not ASCII."""

    def __init__(
        self,
        data: bytes,
        words: Container[str],
        skipped: Container[str],
        holds_utf8: bool = False,
    ) -> None:
        self.root = Group()
        self.open = [self.root]
        self.unescaped: list[bytes] = []
        self.has_hole = False
        self._data, self._words, self._skipped = data, words, skipped
        self._holds_utf8 = holds_utf8
        self._runs: dict[bytes, tuple[str, list[Word | str]]] = {}
        self._may_have_hole = b"\0" in data or b"\xff" in data
        self._last_paragraph = data.rfind(b"\\par")

    def run(self, start: int) -> Self:
        position: int | None = start + 1
        while position is not None:
            position = self._read(position)
        return self

    def _read(self, position: int) -> int | None:
        """Read up to the end, or up to something to pass over; then say where to go on."""
        group = self.open[-1]
        for token in _TOKEN.finditer(self._data, position):
            words, text, brace, escaped, size, sign = token.groups()
            if words:
                name, items = self._runs.get(words) or self._learn(words)
                if group.name is None:
                    group.name = name
                    if name in self._skipped:
                        resume = self._end_of_group(token.end())
                        group.binary = slice(token.end(), resume)
                        return resume
                group.items += items
            elif brace:
                self._open() if brace == b"{" else self._close(token.end())
                if not self.open:
                    break
                group = self.open[-1]
            elif sign:
                _add_sign(group, sign)
            elif text and self._may_have_hole and (hole := _HOLE.search(text)):
                group.add_text(text[: hole.start()])
                return self._after_hole(token.start() + hole.start())
            elif text and not text.isascii():
                self._add_unescaped(group, text)
            elif text or escaped:
                group.add_text(text or bytes.fromhex(escaped.replace(b"\\'", b"").decode()))
            else:
                end = token.end() + max(int(size or 0), 0)
                group.binary = slice(token.end(), end)
                return end
        return None

    def _learn(self, run: bytes) -> tuple[str, list[Word | str]]:
        """The first name in a run of control words, and what the run adds to its group."""
        found = _WORD.findall(run.decode())
        items: list[Word | str] = [
            CHARACTERS.get(name) or Word(name, int(number) if number else None)
            for name, number in found
            if name in self._words or name in CHARACTERS
        ]
        self._runs[run] = found[0][0], items
        return self._runs[run]

    def _add_unescaped(self, group: Group, run: bytes) -> None:
        self.unescaped.append(run)
        if self._holds_utf8:
            group.name = group.name or ""
            group.items.append(run.decode(errors="replace"))
        else:
            group.add_text(run)

    def _after_hole(self, position: int) -> int | None:
        """The braces that were lost are unknown, so go on outside all groups."""
        hole = _HOLE.match(self._data, position)
        if hole is None or hole.end() == len(self._data):
            return None
        self.has_hole, position = True, hole.end()
        if any(g.is_optional or g.name in _NO_TEXT or g.name in self._skipped for g in self.open):
            found = _PARAGRAPH.search(self._data, position)
            position = found.start() if found else len(self._data)
        del self.open[1:]
        self.root.items.append(Word("par"))
        return position

    def _open(self) -> None:
        if len(self.open) >= MAX_DEPTH:
            message = f"Its groups are nested more than {MAX_DEPTH} deep."
            raise ExtractionError("source.too_large", message, "Save it again in a word processor.")
        self.open[-1].items.append(group := Group())
        self.open.append(group)

    def _close(self, position: int) -> None:
        # A brace too many must not cost the paragraphs that follow it.
        if len(self.open) > 1 or position > self._last_paragraph:
            self.open.pop()

    def _end_of_group(self, position: int) -> int | None:
        depth = 1
        while found := _BRACE.search(self._data, position):
            if found[0][0] in b"\0\xff":
                return self._after_hole(found.start())
            depth += (found[0] == b"{") - (found[0] == b"}")
            if not depth:
                return found.start()
            position = found.end() + int(found[1] or 0)
        return None


def _add_sign(group: Group, sign: bytes) -> None:
    if sign == b"*":
        group.is_optional |= group.name is None
    elif sign in b"\\{}":
        group.add_text(sign)
    elif sign in b"\r\n":
        group.items.append(Word("par"))
    elif character := CHARACTERS.get(sign.decode("latin-1")):
        group.items.append(character)
