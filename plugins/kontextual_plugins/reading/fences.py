"""Data that was copied from a chat or a Markdown page with its code fence."""

import re

_OPENING = re.compile(r"\s*(```+[\w-]*)[ \t]*\r?\n")


def unfenced(text: str) -> str:
    """The text without a fence around the whole of it. Its lines keep their numbers."""
    if (opening := _OPENING.match(text)) is None:
        return text
    body, _, last = text[opening.end(1) :].rstrip().rpartition("\n")
    if not re.fullmatch("```+", last.strip()):
        return text
    return f"{text[: opening.start(1)]}{body}\n"
