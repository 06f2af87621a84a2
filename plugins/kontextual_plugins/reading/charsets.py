"""The charsets that pages and mails declare, as Python's codecs."""

import codecs
import re

from kontextual import DocumentBuilder, ExtractionError, Source

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_ALIASES = {
    "iso-8859-8-i": "iso8859-8",
    "ks_c_5601-1987": "cp949",
    "mac-roman": "mac_roman",
    "sjis": "cp932",
    "unicode-1-1-utf-7": "utf-7",
    "windows-31j": "cp932",
    "windows-874": "cp874",
}
# Programs name the standard and write the vendor's superset, so browsers read the superset.
_SUPERSETS = {
    "big5": "cp950",
    "euc_kr": "cp949",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "iso2022_jp": "iso2022_jp_ext",
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "shift_jis": "cp932",
    "tis-620": "cp874",
}
_DECLARATION = re.compile(
    rb"""<!--.*?(?:-->|\Z)
       | <(?:meta\b[^<>]*?\bcharset|\?xml\b[^<>]*?\bencoding)\s*=[\s"']*([\w:.-]+)""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
# The standard stops at 1,024 bytes, but browsers honour a declaration behind long scripts.
_HEAD = 65_536


def codec(label: str | None) -> str | None:
    """None for an unknown label, and for ASCII, which programs claim when told nothing else."""
    label = (label or "").strip("\"' ").lower().removeprefix("x-")
    try:
        name = codecs.lookup(_ALIASES.get(label, label)).name
        b"a".decode(name, "replace")  # `base64` and its like are codecs, but not of text
    except (LookupError, ValueError):
        return None
    return None if name == "ascii" or "escape" in name else _SUPERSETS.get(name, name)


def marked_codec(data: bytes) -> str | None:
    """What a byte order mark declares."""
    return next((name for mark, name in _MARKS.items() if data.startswith(mark)), None)


def markup_codec(data: bytes) -> str | None:
    """What a `meta` element or an XML declaration declares."""
    for found in _DECLARATION.finditer(data, 0, _HEAD):
        if found[1] and (name := codec(found[1].decode())):
            # A declaration that could be read as ASCII is not itself in UTF-16.
            return "utf-8" if name.startswith(("utf-16", "utf-32")) else name
    return None


def decode(source: Source, document: DocumentBuilder, data: bytes, encoding: str | None) -> str:
    """As in a browser, a byte that breaks the declared encoding costs only its character."""
    if not encoding:
        return source.decode(data)
    try:
        return source.decode(data, encoding)
    except ExtractionError as error:
        fault = error.diagnostic
        document.warn(fault.code, f"{fault.message} Some characters are lost.", fault.hint)
        return data.decode(encoding, "replace")
