"""What a font's name and flags say of its style, and whether its text can be trusted."""

import ctypes
import re
from functools import lru_cache

from pypdfium2 import raw

from kontextual_plugins.reading.layout.geometry import Face

_BOLD = re.compile(
    r"(?i)bold|black|heavy|demi|-medi(ital)?$|cm(ss)?bx|sf[bs]x|cmb\d|[-.]bd?(it?)?$|T[BZ]I?$"
)
_ITALIC = re.compile(r"(?i)ital|obli|cm(bx)?ti|cmmi|cmsl|sfti|[-.]\w*it$|[-.]b?i$")
_MONO = re.compile(r"(?i)courier|mono(?!type)|consolas|menlo|typewriter|cm\w{0,2}tt|sftt|nimbusmon")
_NAMELESS = re.compile(r"(?i)(cidfont|font|tt|[a-z])?[-+_]?f?[\d_]*|TT\w+t00|MSTT\w+|Adv\w+")
_STYLE = re.compile(r"[-,].*|(PS)?(MT)?$|\d+$")
_ITALIC_FLAG, _BOLD_FLAG = 1 << 6, 1 << 18
_BOLD_WEIGHT = 600


def face_of(font: int) -> tuple[str, Face]:
    """The name and style of the font at an address."""
    handle, buffer = ctypes.cast(font, raw.FPDF_FONT), ctypes.create_string_buffer(256)
    raw.FPDFFont_GetBaseFontName(handle, buffer, len(buffer))
    name = re.sub(r"^[A-Z]{6}\+", "", buffer.value.decode("latin-1"))
    return name, _face(name, max(raw.FPDFFont_GetFlags(handle), 0), raw.FPDFFont_GetWeight(handle))


@lru_cache(1024)
def _face(name: str, flags: int, weight: int) -> Face:
    # Programs state a weight carelessly, so it counts only where the name says nothing.
    heavy = weight >= _BOLD_WEIGHT and _NAMELESS.fullmatch(name)
    return Face(
        family=_STYLE.sub("", name),
        bold=bool(_BOLD.search(name) or flags & _BOLD_FLAG or heavy),
        italic=bool(_ITALIC.search(name) or flags & _ITALIC_FLAG),
        mono=bool(_MONO.search(name)),
    )


def reads_as_text(codes: str) -> bool:
    """Whether the codes of a font that names no letters are ASCII all the same, as old TeX's are.

    Otherwise they are glyph numbers, which make no words with the usual share of vowels.
    """
    codes = codes.replace(" ", "")
    letters = [code for code in codes.lower() if "a" <= code <= "z"]
    if len(letters) < len(codes) / 2:
        return sum(code in "0123456789.,()[]" for code in codes) > 0.9 * len(codes)
    vowels = sum(letter in "aeiouy" for letter in letters) / len(letters)
    return 0.27 < vowels < 0.6 and sum(code < " " for code in codes) < 0.06 * len(codes)
