"""Word's fields: an instruction, then the result that the reader sees."""

import re
from dataclasses import dataclass

from kontextual_plugins.extractors.word.markup import VAL, child, setting, switch
from kontextual_plugins.reading.ooxml.names import Element, W, integer

_WORD = re.compile(r'"([^"]*)"|(\S+)')
_SWITCHES_WITH_VALUE = ("\\l", "\\o", "\\t", "\\*")


@dataclass(slots=True)
class Field:
    """`start` is where the result begins among a line's pieces; None while it has not begun."""

    instruction: str = ""
    start: int | None = None
    form: Element | None = None

    def target(self) -> str | None:
        """Where a HYPERLINK field leads."""
        words = (quoted or bare for quoted, bare in _WORD.findall(self.instruction))
        if next(words, "").upper() != "HYPERLINK":
            return None
        url, switches = "", {}
        for word in words:
            if word in _SWITCHES_WITH_VALUE:
                switches[word] = next(words, "")
            elif not url and not (word.startswith("\\") and len(word) == 2):
                url = word.replace("\\\\", "\\")
        return with_anchor(url, switches.get("\\l"))

    def unwritten_result(self) -> str:
        """What Word shows for the fields whose result it does not store."""
        if (box := child(self.form, "checkBox")) is not None:
            checked = switch(box, "checked")
            return "☒" if (switch(box, "default") if checked is None else checked) else "☐"
        if (menu := child(self.form, "ddList")) is not None:
            entries = dict(enumerate(menu.iterchildren(W + "listEntry")))
            entry = entries.get(integer(setting(menu, "result") or setting(menu, "default")))
            return "" if entry is None else entry.get(VAL, "")
        words = self.instruction.split(maxsplit=2)
        is_button = len(words) == 3 and words[0].upper() in ("MACROBUTTON", "GOTOBUTTON")
        return words[2].strip() if is_button else ""


def with_anchor(url: str | None, anchor: str | None) -> str:
    return (url or "") + (f"#{anchor}" if anchor else "")
