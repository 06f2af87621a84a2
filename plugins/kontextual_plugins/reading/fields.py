"""Word's fields: an instruction, which no reader sees, and the result that stands in the text."""

import re

from msgspec import Struct

from kontextual_plugins.reading.marks import Run
from kontextual_plugins.reading.symbols import symbol, symbol_font, visible

_ARGUMENT = re.compile(r'["“]([^"”]*)["”]?|(\S+)')
_CODE = re.compile("[0-9]{1,5}|0x[0-9a-f]{1,4}")
_RUBY = re.compile(r"\\o(?:\\a\w)?\(\\s\\(?:up|do) ?\d+\(([^()]*)\)[,;]([^()]*)\)")


class Field(Struct):
    """`result` is None while the instruction is being read. `value` is that of a form field."""

    instruction: list[str] = []
    result: list[Run] | None = None
    value: str = ""

    @property
    def name(self) -> str:
        return "".join(self._arguments()[:1]).upper()

    @property
    def argument(self) -> str:
        return self._switches().get("", "")

    def target(self) -> str | None:
        """Where a hyperlink leads."""
        if self.name != "HYPERLINK":
            return None
        return with_anchor(self.argument.replace("\\\\", "\\"), self._switches().get("\\l"))

    def shown(self) -> tuple[str, str]:
        """The text of the few fields that store no result, and how it is spoken if it is ruby."""
        instruction = "".join(self.instruction)
        match self.name:
            case "MACROBUTTON" | "GOTOBUTTON":
                return "".join(instruction.split(None, 2)[2:]).strip(), ""
            case "SYMBOL" if _CODE.fullmatch(code := self.argument.lower()):
                return self._symbol(int(code, 16 if "x" in code else 10)), ""
            case "EQ":
                ruby = _RUBY.search(instruction)
                return (ruby[2], ruby[1]) if ruby else (instruction.strip()[2:].strip(), "")
        return self.value, ""

    def end_paragraph(self) -> None:
        if self.result is None:
            self.instruction.append(" ")
        else:
            self.result.append(Run(" "))

    def _symbol(self, code: int) -> str:
        if font := symbol_font(self._switches().get("\\f")):
            return symbol(font, code)
        # Windows keeps its dashes and quotes where Unicode has control characters.
        return bytes([code]).decode("cp1252", "replace") if code < 0x100 else chr(code)

    def _arguments(self) -> list[str]:
        found = _ARGUMENT.findall(visible("".join(self.instruction)))
        return [quoted or bare for quoted, bare in found]

    def _switches(self) -> dict[str, str]:
        """The value of each switch that takes one. The field's own argument has the empty name."""
        found: dict[str, str] = {}
        arguments = iter(self._arguments()[1:])
        for argument in arguments:
            if (switch := argument.lower()) in ("\\l", "\\o", "\\t", "\\f", "\\s", "\\*"):
                found[switch] = next(arguments, "")
            elif not re.fullmatch(r"\\\w", argument):
                found.setdefault("", argument)
        return found


def with_anchor(address: str | None, anchor: str | None) -> str:
    return (address or "") + (f"#{anchor}" if anchor else "")


def check_box(is_checked: object) -> str:
    return "☒" if is_checked else "☐"
