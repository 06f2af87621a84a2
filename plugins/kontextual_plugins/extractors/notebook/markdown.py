"""Markdown within a notebook. It goes by way of HTML, which it may also hold."""

import pyromark

from kontextual_plugins.reading.content import Item, paragraphs
from kontextual_plugins.reading.html.page import read_html

_OPTIONS = (
    pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_MATH  # or the stars and underscores of a formula would be emphasis
)


def read_markdown(text: str) -> list[Item]:
    return read_html(pyromark.html(text, options=_OPTIONS))


def first_heading(items: list[Item]) -> str | None:
    return next((p.plain() for p in paragraphs(items) if p.kind == "heading"), None)
