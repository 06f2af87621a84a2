"""Formulas, through openpyxl. Nothing is calculated."""

from openpyxl.formula.tokenizer import Token, Tokenizer, TokenizerError
from openpyxl.formula.translate import Translator, TranslatorError

from kontextual_plugins.extractors.sheets.sheet import Area, clean, unescape
from kontextual_plugins.reading.ooxml.names import Element


class Formulas:
    """A formula that was filled into a range is stored once, in its first cell."""

    def __init__(self) -> None:
        self._shared: dict[str | None, tuple[str, Area]] = {}

    def note(self, formula: Element, cell: Area) -> None:
        if formula.text and formula.get("t") == "shared":
            self._shared[formula.get("si")] = f"={formula.text}", cell

    def text(self, formula: Element, cell: Area) -> str:
        """The formula as it stands in this cell."""
        if formula.get("t") == "dataTable":
            return "=TABLE()"
        text = f"={formula.text or ''}"
        if not formula.text and formula.get("si") in self._shared:
            text, origin = self._shared[formula.get("si")]
            try:
                text = Translator(text, str(origin)).translate_formula(str(cell))
            except (TokenizerError, TranslatorError, IndexError, ValueError):
                return text
        return clean(unescape(text))


def link_target(formula: str) -> str | None:
    """The address of the formula's first HYPERLINK, if it is spelled out."""
    try:
        tokens = [token for token in Tokenizer(f"={formula}").items if token.type != Token.WSPACE]
    except (TokenizerError, IndexError):
        return None
    for name, first, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        is_whole = after.type in (Token.SEP, Token.FUNC)
        if name.value.upper() == "HYPERLINK(" and first.subtype == Token.TEXT and is_whole:
            return str(first.value[1:-1].replace('""', '"'))
    return None
