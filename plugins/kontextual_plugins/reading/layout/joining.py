"""Make one block of a paragraph or a table that runs over a column or a page."""

from kontextual_plugins.reading.layout import long_tables
from kontextual_plugins.reading.layout.geometry import UNSPACED, Box
from kontextual_plugins.reading.layout.hyphens import BREAK, Spelling, unwrap
from kontextual_plugins.reading.layout.parts import Grid, Part, Sheet, Text, texts_of
from kontextual_plugins.reading.layout.wording import CONTINUED, ends_sentence, runs_on

_BESIDE_THE_TEXT = ("header", "footer", "note", "caption", "image")


def join_parts(sheets: list[Sheet]) -> None:
    """A joined block stands where it starts. Furniture, notes and figures within it follow it."""
    _join_tables(sheets)
    _join_paragraphs(sheets)
    _mend_broken_words([part for sheet in sheets for part in sheet.parts])


def _join_tables(sheets: list[Sheet]) -> None:
    above: Grid | None = None
    for sheet in sheets:
        body = [part for part in sheet.parts if isinstance(part, Grid) or _parts_tables(part)]
        last = body[-1] if body else None
        first = body[0] if body else None
        is_open = isinstance(last, Grid) and long_tables.reaches_foot(last, sheet)
        if above and isinstance(first, Grid) and long_tables.continues(above, first):
            long_tables.join(above, first)
            _remove(first, sheet, above)
            last = above if last is first else last
        above = last if is_open and isinstance(last, Grid) else None


def _parts_tables(text: Text) -> bool:
    """Whether a text between two tables shows that they are two."""
    beside = text.kind in ("header", "footer", "note") or (text.aside and not text.size)
    return not beside and not (
        len(text.text) < 200 and CONTINUED.search(text.text, len(text.text) - 40)
    )


def _join_paragraphs(sheets: list[Sheet]) -> None:
    whole: Text | None = None  # The paragraph that may go on, and the last part of it so far.
    last: Text | None = None
    page = 0
    for sheet in sheets:
        interrupted = False
        for part in list(sheet.parts):
            if isinstance(part, Grid) or part.aside or part.kind in _BESIDE_THE_TEXT:
                interrupted |= isinstance(part, Grid) or part.kind == "caption"
                continue
            turns = last is not None and (
                sheet.number == page + 1
                or (sheet.number == page and part.column != last.column and part.top < last.bottom)
            )
            if whole and last and turns and _goes_on(last, part, interrupted):
                whole.text = unwrap([whole.text, part.text])
                _remove(part, sheet, whole)
            else:
                whole = part
            last, page, interrupted = part, sheet.number, False


def _goes_on(last: Text, text: Text, interrupted: bool) -> bool:
    if last.kind not in ("paragraph", "list_item") or text.kind != "paragraph":
        return False
    if abs(last.size - text.size) > 0.1 * last.size or not last.fills_line:
        return False
    if ends_sentence(last.text):
        return last.text.endswith(".") and text.text[0].islower() and last.lines > 1
    if runs_on(last.text, text.text):
        return True
    plain = last.face == text.face and not text.indented and not interrupted
    return plain and (last.lines > 1 or bool(UNSPACED.match(text.text)))


def _remove(part: Part, sheet: Sheet, whole: Part) -> None:
    """The part has become more of the whole, which now leads to its place too."""
    whole.continued.append((sheet, Box(*part.sides)))
    sheet.parts = [other for other in sheet.parts if other is not part]
    for link in sheet.links:
        if link.part is part:
            link.part = whole


def _mend_broken_words(parts: list[Part]) -> None:
    broken = [part for part in parts if any(BREAK in text for text in texts_of(part))]
    if not broken:
        return
    justified = any(isinstance(part, Text) and part.justified for part in broken)
    spelling = Spelling(" ".join(text for part in parts for text in texts_of(part)), justified)
    for part in broken:
        if isinstance(part, Grid):
            part.rows = [[spelling.mend(cell) for cell in row] for row in part.rows]
        else:
            part.text = spelling.mend(part.text)
