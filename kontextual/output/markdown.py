"""Render a document as GitHub Flavored Markdown in which the user's text stays text."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, compress
from typing import NamedTuple

from kontextual.model.document import Block, Link, NormalizedDocument, Table
from kontextual.output.blocks import all_blocks
from kontextual.output.shown import shown_grid

_QUOTE_LABELS = {"quote": "", "note": "**Note:** ", "comment": "**Comment:** "}
_PUNCTUATION = r"[!-/:-@\[-`{-~]"
_INLINE_MARKUP = re.compile(
    rf"""\\(?={_PUNCTUATION}|\s*$|\s*\n)   # a backslash that would escape something
       | <(?=[A-Za-z/!?]|[^\s<>]*@)        # raw HTML, an autolink
       | &(?=\#?\w+;)                      # an entity
       | (?<=\])\(                         # a link's target
       | \*+ | _+ | ~+ | `+""",
    re.VERBOSE,
)
# Each alternative ends where a backslash keeps the line from opening a block.
_BLOCK_MARKUP = re.compile(
    r"""^(?: [0-9]{1,9}(?=[.)](?:\s|$))
           | (?= \#{1,6}(?:\s|$) | > | [-+*](?:\s|$) | =+\s*$
               | [|:\s]*-[-|:\s]*$ | ([*_])(?:\s*\1){2,}\s*$
               | \[(?:[xX\s]|![A-Za-z]+)\](?!\() ))""",
    re.VERBOSE,
)
# `[label]: target` defines a link or a footnote, and would vanish.
_DEFINITION = re.compile(r"^\[(?:[^][]|(?<=\\)[][]){0,999}?\](?=:)", re.MULTILINE)
_NUMBER = re.compile(r"(0|[1-9][0-9]{0,8})([.)])")
_SCRIPT = re.compile(r"(?:javascript|vbscript|data):", re.IGNORECASE)
# Each link that is not found costs a scan of the rest of its block.
_MAX_MISSED_LINKS = 100
# A table of this many cells, of which at most this share is filled, would be little but bars.
_LARGE_TABLE, _SPARSE = 10_000, 0.1
_LONGEST_REPEATED_NAME = 60  # characters


class _Placed(NamedTuple):
    start: int
    end: int
    link: Link


class _OpenList(NamedTuple):
    level: int
    content_indent: int
    delimiter: str  # "-", "." or ")"
    number: int


def to_markdown(document: NormalizedDocument) -> str:
    """The document as Markdown. A rule stands between slides."""
    tables = {table.block: table for table in document.tables}
    links: dict[int | None, list[Link]] = defaultdict(list)
    for link in document.links:
        if link.block is not None:
            links[link.block].append(link)
    output: list[str] = []
    lists: list[_OpenList] = []
    slide = None
    for index, block in all_blocks(document):
        if block.locator and block.locator.slide not in (None, slide):
            if slide is not None:
                output.append("\n\n---")
                lists.clear()
            slide = block.locator.slide
        text, own_links = document.text_of(block), links.get(index, [])
        if block.kind == "list_item":
            output.append(_list_item(block, text, own_links, lists))
            continue
        lists.clear()
        if index in tables:
            output.append("\n\n" + _table(tables[index], text, own_links))
        else:
            output.append("\n\n" + _block(block, text, own_links))
    return "".join(output).lstrip("\n") + "\n" if output else ""


def _block(block: Block, text: str, links: list[Link]) -> str:
    if block.kind == "heading":
        title = _inline_text(" ".join(text.split()), links)
        return "#" * min(block.level or 1, 6) + " " + re.sub(r"(^| )(#+)$", r"\1\\\2", title)
    if block.kind == "code":
        fence = "`" * (1 + max(map(len, re.findall("```+", text)), default=2))
        language = re.match(r"[\w+#.-]*", block.language or "")
        return f"{fence}{language[0] if language else ''}\n{text}\n{fence}"
    lines = _paragraph(text, links)
    if block.kind in _QUOTE_LABELS:
        lines[0] = _QUOTE_LABELS[block.kind] + lines[0]
        lines = [f"> {line}" if line else ">" for line in lines]
    return "\n".join(lines)


def _list_item(block: Block, text: str, links: list[Link], lists: list[_OpenList]) -> str:
    """An item, after the line breaks that must precede it. Brings `lists` up to date.

    Markdown counts in plain numbers only, so `b)` or `1.2` stays text behind a bullet.
    """
    bullet, number, delimiter = "-", 0, "-"
    found = _NUMBER.fullmatch(block.marker or "")
    if found and text.startswith(f"{found[0]} ") and text[found.end() :].strip():
        bullet, number, delimiter, text = found[0], int(found[1]), found[2], text[found.end() :]
    level, first, previous = block.level or 1, not lists, None
    while lists and lists[-1].level >= level:
        previous = lists.pop()
    indent = " " * (lists[-1].content_indent if lists else 0)
    continues = previous is not None and previous.delimiter == delimiter
    if previous and continues and delimiter != "-" and number != previous.number + 1:
        gap = f"\n\n{indent}<!-- -->\n\n"  # or a renderer would count on from the item above
    elif first or (not continues and delimiter != "-" and number != 1):
        gap = "\n\n"  # only a list that starts at 1 may follow a line of text directly
    else:
        gap = "\n"
    inner = " " * (len(indent) + len(bullet) + 1)
    lists.append(_OpenList(level, len(inner), delimiter, number))
    head, *rest = _paragraph(text, links)
    return "\n".join([f"{gap}{indent}{bullet} {head}", *(line and inner + line for line in rest)])


def _table(table: Table, text: str, links: list[Link]) -> str:
    grid, width = shown_grid(table, text), len(table.columns)
    if not width:
        return ""
    size = width * len(grid)
    if size >= _LARGE_TABLE and size - sum(row.count("") for row in grid) <= _SPARSE * size:
        return _sparse_table(table, grid, links)
    texts = [cell for row in grid for cell in row]
    placed = _place(texts, links)
    cells = [
        text if text.isalnum() and i not in placed else _cell(text, placed.get(i, ()))
        for i, text in enumerate(texts)
    ]
    rows = [cells[start : start + width] for start in range(0, len(cells), width)]
    head = table.header_rows + (table.header is not None)
    # Markdown has one header row, so each column's name stacks all the cells above it.
    for span in table.spans:
        if span.row < head - 1:
            row = rows[span.row]
            row[span.column : span.column + span.columns] = [row[span.column]] * span.columns
    names = ["<br>".join(row[i] for row in rows[:head] if row[i]) for i in range(width)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [names, ["---"] * width, *rows[head:]])


def _sparse_table(table: Table, grid: list[list[str]], links: list[Link]) -> str:
    """A list of the rows, in which each filled cell follows its column's name or number."""
    places = [list(compress(range(len(row)), row)) for row in grid]
    texts = [row[i] for row, filled in zip(grid, places, strict=True) for i in filled]
    placed = _place(texts, links)
    cells = (_cell(text, placed.get(i, ())) for i, text in enumerate(texts))
    numbers = [f"Column {i + 1}" for i in range(len(table.columns))]
    names = [
        _cell(column.name, ()) if 0 < len(column.name) <= _LONGEST_REPEATED_NAME else number
        for column, number in zip(table.columns, numbers, strict=True)
    ]
    lines = []
    for index, filled in enumerate(places):
        labels = numbers if index == 0 and table.header is not None else names
        row = "; ".join(f"{labels[i]}: {next(cells)}" for i in filled)
        lines.append(f"- Row {index + 1}. {row}")
    return "\n".join(lines)


def _cell(text: str, links: Sequence[_Placed]) -> str:
    lines = _inline(text, links).replace("|", r"\|").strip().splitlines()
    return "<br>".join(map(str.strip, lines))


def _paragraph(text: str, links: list[Link]) -> list[str]:
    """The lines of a paragraph, with their breaks kept and none able to open a block."""
    text = "\n".join(map(str.strip, text.strip().splitlines()))
    text = _inline_text(text, links)
    text = _DEFINITION.sub(r"\g<0>\\", text)
    lines = [_BLOCK_MARKUP.sub(r"\g<0>\\", line) for line in text.split("\n")]
    return [f"{a}  " if a and b else a for a, b in zip(lines, [*lines[1:], ""], strict=True)]


def _inline_text(text: str, links: list[Link]) -> str:
    return _inline(text, _place([text], links).get(0, ()))


def _inline(text: str, links: Sequence[_Placed]) -> str:
    """Text with its links marked up and everything else escaped."""

    def escape(found: re.Match[str]) -> str:
        run, piece = found[0], found.string
        around = piece[found.start() - 1 : found.start()] + piece[found.end() : found.end() + 1]
        if run[0] in "*_~`":
            spaced = around == "  " and run[0] != "`"
            in_word = run[0] == "_" and len(around) == 2 and around.isalnum()
            if spaced or in_word or text.find(run[0]) == text.rfind(run[0]):
                return run
        return "\\" + "\\".join(run)

    pieces, position = [], 0
    for start, end, link in links:
        before = _INLINE_MARKUP.sub(escape, text[position:start])
        label = re.sub(r"[][]", r"\\\g<0>", _INLINE_MARKUP.sub(escape, text[start:end]))
        mark = "!" if link.kind == "image" else ""
        pieces += [re.sub(r"!\Z", r"\\!", before), f"{mark}[{label}]({_target(link.target)})"]
        position = end
    return "".join(pieces) + _INLINE_MARKUP.sub(escape, text[position:])


def _target(target: str) -> str:
    target = re.sub(r"[\x00-\x20\x7f<>`|]", lambda found: f"%{ord(found[0]):02X}", target)
    return re.sub(r"[\\()]|&(?=#?\w+;)", r"\\\g<0>", target)


def _place(texts: list[str], links: list[Link]) -> dict[int, list[_Placed]]:
    """Find the words of each link, in order, and group the places by index into `texts`."""
    placed: dict[int, list[_Placed]] = defaultdict(list)
    links = [k for k in links if k.text.strip() and not _SCRIPT.match(k.target)]
    if not links:
        return placed
    whole = "\n".join(texts)
    starts = list(accumulate((len(text) + 1 for text in texts), initial=0))
    position = missed = 0
    for link in links:
        start = _find_words(whole, link.text, position) if "\n" not in link.text else -1
        if start < 0:
            if (missed := missed + 1) > _MAX_MISSED_LINKS:
                break
            continue
        position = start + len(link.text)
        if link.text != link.target:  # a bare address says it all
            i = bisect_right(starts, start) - 1
            placed[i].append(_Placed(start - starts[i], position - starts[i], link))
    return placed


def _find_words(text: str, words: str, position: int) -> int:
    """Like `str.find`, but not inside a longer word of a script that separates its words."""
    start = text.find(words, position)
    while start >= 0:
        end = start + len(words)
        edges = (text[start - 1 : start + 1] if start else "", text[end - 1 : end + 1])
        if not any(len(e) == 2 and e.isalnum() and max(e) < "\u0e00" for e in edges):
            break
        start = text.find(words, start + 1)
    return start
