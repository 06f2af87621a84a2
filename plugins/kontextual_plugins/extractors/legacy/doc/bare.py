"""Word's text without the formatting of its paragraphs, which is lost or of an old kind."""

import re
from collections.abc import Iterable

from kontextual_plugins.reading.content import Item, Picture
from kontextual_plugins.reading.marks import Run
from kontextual_plugins.reading.roles import BODY
from kontextual_plugins.reading.story import Story

_MARK = re.compile("([\x01\x07\x0b\x0c\r\x13-\x15\x1e])")
_CHARACTERS = {"\x0b": "\n", "\x1e": "-"}


def bare_items(runs: Iterable[Run]) -> list[Item]:
    story, last = Story(), ""
    for run in runs:
        for piece in filter(None, _MARK.split(run.text)):
            match piece:
                # A row's end can only be told as a cell's mark that follows another.
                case "\x07" if last != "\x07":
                    story.add("\t")
                case "\r" | "\x0c" | "\x07":
                    story.end_paragraph(BODY)
                case "\x13":
                    story.begin_field()
                case "\x14":
                    story.begin_result()
                case "\x15":
                    story.end_field()
                case "\x01":
                    story.attach([Picture()])
                case _:
                    story.add(_CHARACTERS.get(piece, piece), run.marks)
            last = piece
    return story.finish()
