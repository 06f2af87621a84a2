"""Tell what a file is from its content alone."""

import codecs
import re

from kontextual.extraction import media_types as types
from kontextual.extraction.containers import ole_type, zip_type

HEAD = 2048

_SIGNATURES = {
    b"%PDF-": types.PDF,
    b"PK\x03\x04": types.ZIP,
    b"PK\x05\x06": types.ZIP,
    b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1": types.OLE,
    b"{\\rtf": types.RTF,
    b"\x1f\x8b\x08": "application/gzip",
    b"\xfd7zXZ\0": "application/x-xz",
    b"7z\xbc\xaf\x27\x1c": "application/x-7z-compressed",
    b"Rar!\x1a\x07": "application/vnd.rar",
    b"!BDN": "application/vnd.ms-outlook-pst",
    b"\xffWPC": types.WORDPERFECT,
    b"\xdb\xa5\x2d\0": types.WORD_2,
    b"\xfe\x37\0\x1c": types.WORD_FOR_MAC,
    b"\xfe\x37\0\x23": types.WORD_FOR_MAC,
    b"\x31\xbe\0\0\0\xab": types.WRITE,
    b"\x32\xbe\0\0\0\xab": types.WRITE,
    b"\xed\xde\xad\x0b": types.PPT_95,
    b"\x0b\xad\xde\xed": types.PPT_95,
    b"\x78\x9f\x3e\x22": types.TNEF,
    b"SQLite format 3\0": types.SQLITE,
    b"\0\1\0\0Standard Jet DB": types.ACCESS,
    b"\0\1\0\0Standard ACE DB": types.ACCESS,
    b"PAR1\x15": types.PARQUET,
    # Excel 2, 3 and 4, and the records of later versions without their OLE file.
    b"\x09\0\x04\0": types.XLS,
    b"\x09\x02\x06\0": types.XLS,
    b"\x09\x04\x06\0": types.XLS,
    b"\x09\x08\x08\0": types.XLS,
    b"\x09\x08\x10\0": types.XLS,
    b"\xe4\x52\x5c\x7b\x8c\xd8\xa7\x4d": "application/onenote",
    b"AT&TFORM": "image/vnd.djvu",
    b"\x89PNG\r\n\x1a\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF87a": "image/gif",
    b"GIF89a": "image/gif",
    b"II*\0": "image/tiff",
    b"MM\0*": "image/tiff",
}
_BRANDS = {b"avif": "image/avif", b"heic": types.HEIC, b"heix": types.HEIC}
_PREFIXES = tuple(_SIGNATURES)
# All but the control characters that text has no use for. Escape and backspace fill terminal logs.
_TEXT_BYTES = bytes([*range(7, 16), 26, 27, *range(28, 256)])
_FLAT = re.compile(
    rb"<office:document\s[^<>]*office:mimetype=.(application/vnd\.oasis\.opendocument\."
    rb"(?:text|spreadsheet|presentation|graphics))"
)
_LONGEST_ROOT_TAG = 8192  # In bytes. That of a flat OpenDocument file names some 40 namespaces.
_MAIL_HEADERS = {b"date", b"message-id", b"mime-version", b"received", b"subject", b"to"}


def sniff(data: bytes) -> str:
    """The content's media type: `text/plain` or `application/octet-stream` if no closer one."""
    head = data[:HEAD]
    if not head:
        return types.EMPTY
    if found := _by_inner_signature(head) or _by_prefix(data):
        return found
    text = _as_text(head)
    # Readers accept a PDF behind junk, such as the headers of the response that carried it.
    if b"%%EOF" in data[-8:] and b"%PDF-" in head:
        return types.PDF
    if text is None:
        return types.HTML if _kind_of_markup(head.lower()) == types.HTML else types.BINARY
    kind = _kind_of_text(text)
    flat = _FLAT.search(data, 0, _LONGEST_ROOT_TAG) if kind == types.XML else None
    return flat[1].decode() + types.FLAT if flat else kind


def _by_prefix(data: bytes) -> str | None:
    if not data.startswith(_PREFIXES):
        return None
    found = next(name for prefix, name in _SIGNATURES.items() if data.startswith(prefix))
    if found == types.ZIP:
        return zip_type(data)
    return ole_type(data) if found == types.OLE else found


def _by_inner_signature(head: bytes) -> str | None:
    if head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[257:265]:
        return "application/x-tar"
    if head.startswith(b"BZh") and head[4:10] == b"1AY&SY":
        return "application/x-bzip2"
    if head.startswith(b"RIFF") and head[8:12] == b"WEBP":
        return "image/webp"
    if head.startswith(b"BM") and head[6:10] == bytes(4) and head[15:18] == bytes(3):
        return "image/bmp"
    if head[4:8] == b"ftyp":  # Video has this box too, and names other brands in it.
        brands = head[8 : int.from_bytes(head[:4])]
        return next((name for brand, name in _BRANDS.items() if brand in brands), None)
    return None


def _as_text(head: bytes) -> bytes | None:
    """The start of a text in an encoding that keeps ASCII as it is; None for a binary."""
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return head.decode("utf-32", "ignore").encode()
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return head.decode("utf-16", "ignore").encode()
    # A crash or a fixed-size buffer leaves a text padded with zeros.
    unpadded = head.rstrip(b"\0")
    controls = len(unpadded.translate(None, _TEXT_BYTES))
    if unpadded and controls <= max(len(unpadded) // 100, len(unpadded) > 16):
        return unpadded.removeprefix(codecs.BOM_UTF8)
    for encoding in ("utf-16-le", "utf-16-be"):
        text = head.decode(encoding, "replace")[:-1]  # The cut may halve the last character.
        words = "".join(text.split())
        # Short noise also decodes, but to neither ASCII nor anything with spaces in it.
        plausible = words.isascii() or " " in text or "\n" in text
        if words and plausible and words.isprintable() and "\ufffd" not in words:
            return text.encode()
    return None


def _kind_of_text(head: bytes) -> str:
    start = head.lstrip()
    if start.startswith(b"<"):
        return _kind_of_markup(start.lower())
    if start.startswith(b"{\\rtf"):
        return types.RTF
    if start.startswith(b"BEGIN:VCALENDAR"):
        return "text/calendar"
    if head.startswith(b"From "):
        return types.MBOX if _kind_of_mail(head.partition(b"\n")[2]) else types.TEXT
    if (length := re.match(rb"\d+ *\n", head)) and _kind_of_mail(head[length.end() :]):
        return types.EMLX
    return (b":" in head[:40] and _kind_of_mail(head)) or types.TEXT


def _kind_of_markup(start: bytes) -> str:
    prolog = rb"(?:\s|<\?[^>]*>|<!--.*?-->)*+"
    if re.match(prolog + rb"<(?:!doctype\s+html|html|head|body|meta|table)[\s>]", start, re.S):
        return types.HTML
    is_sheet = b"urn:schemas-microsoft-com:office:spreadsheet" in start
    if is_sheet and re.match(prolog + rb"<(?:\w+:)?workbook\s", start, re.S):
        return types.XLS_XML
    return types.XML if start.startswith(b"<?xml") else types.TEXT


def _kind_of_mail(head: bytes) -> str | None:
    """A mail or saved web page, if the text opens with headers that only a mail program writes."""
    found = re.match(rb"(?:[A-Za-z][\w-]*:.*\n(?:[ \t].*\n)*)+", head)
    headers = found[0].lower() if found else b""
    names = {line.partition(b":")[0] for line in headers.splitlines()}
    if b"mime-version" in names and b"multipart/related" in headers and b"to" not in names:
        return types.MHTML
    if b"received" in names and b"return-path" in names:
        return types.MAIL
    return types.MAIL if b"from" in names and len(names & _MAIL_HEADERS) > 1 else None
