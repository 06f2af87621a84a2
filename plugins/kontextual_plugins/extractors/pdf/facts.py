"""What a PDF says of itself, read with pypdf: properties, outline, form values, attachments."""

import codecs
import io
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, NamedTuple

from pypdf import PageObject, PdfReader
from pypdf.generic import StreamObject, decode_pdfdocencoding
from pypdfium2 import PdfDocument, raw

from kontextual import DocumentBuilder, ExtractionError
from kontextual_plugins.extractors.pdf import pdfium
from kontextual_plugins.extractors.pdf.pdfium import clean
from kontextual_plugins.extractors.pdf.streams import is_intact, unpacked

# pypdf logs each flaw that it repairs. What it cannot read is noted in the document.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)

PASSWORD_FIELD, PUSH_BUTTON = 1 << 13, 1 << 16
_PROPERTIES = ("Title", "Author", "Subject", "Keywords")
_UNDEFINED = b"\x00\x16\x7f\x9f\xad"  # The bytes that PDF's own encoding has no character for.
_DATE = re.compile(r"(?:D:)?(\d{4})(\d\d)?(\d\d)?(\d\d)?(\d\d)?(\d\d)?(?:(Z)|([-+]\d\d)'?(\d\d)?)?")


class Field(NamedTuple):
    """A form field's value as it reads on the page, and its rectangle in the PDF's own terms."""

    text: str
    place: tuple[float, float, float, float]
    is_box: bool


class Facts:
    """Where pypdf cannot open what PDFium can, the pages are still read."""

    def __init__(self, data: bytes, password: str | None, document: DocumentBuilder) -> None:
        self._data = data
        self._password = password
        self._document = document
        self._attached: set[tuple[str, int]] = set()

    @cached_property
    def _reader(self) -> PdfReader:
        # With none it tries the empty password, which opens a file that only its owner has locked.
        return PdfReader(io.BytesIO(self._data), password=self._password)

    @cached_property
    def _pages(self) -> list[PageObject]:
        """Those that pypdf finds. Where it fails, it would search the file anew for each page."""
        pages: list[PageObject] = []
        with suppress(Exception):  # Whoever then misses a page says what that costs.
            pages.extend(self._reader.pages)
        return pages

    def record(self, file: PdfDocument, pinned_files: list[int]) -> None:
        """Fill in the document. Files are pinned to the given pages."""
        document = self._document

        def entry(key: bytes) -> str:
            return pdfium.string(partial(raw.FPDF_GetMetaText, file, key))

        found = {
            "creator": entry(b"Creator"),
            "producer": entry(b"Producer"),
            "created": iso_date(entry(b"CreationDate")),
            "modified": iso_date(entry(b"ModDate")),
            "pages": len(file),
            "encrypted": raw.FPDF_GetSecurityHandlerRevision(file) >= 0,
            "signatures": max(raw.FPDF_GetSignatureCount(file), 0),
        }
        document.fields.update({key: value for key, value in found.items() if value})
        self._attempt("properties", self._properties)
        self._attempt("outline", self._outline)
        self._attempt("form", self._form)
        self._attempt("scripts", self._scripts)
        self._attempt("attachments", lambda: self._attachments(pinned_files))

    def page_text(self, number: int) -> str:
        """A second opinion on a page; empty if pypdf has none, or only glyph numbers."""
        try:
            text = self._pages[number - 1].extract_text()
        except Exception:  # The page stays as PDFium read it, with its own diagnostic.
            return ""
        lines = "\n".join(filter(None, map(clean, text.splitlines())))
        return lines if len(lines) > 0.7 * len(" ".join(text.split())) else ""

    def fields_on(self, number: int, notes: DocumentBuilder) -> list[Field]:
        """The form fields of a page that have something to show."""
        fields: list[Field] = []

        def read() -> None:
            for widget in self._annotations(number, "/Widget"):
                if text := _shown(widget):
                    left, bottom, right, top = (
                        float(side.get_object()) for side in widget["/Rect"]
                    )
                    fields.append(Field(text, (left, bottom, right, top), text in "☒☐"))

        self._attempt("form", read, notes)
        return fields

    def is_damaged(self, number: int, has_forms: bool) -> bool:
        """Whether a part of what draws the page is lost."""
        try:
            return not is_intact(self._pages[number - 1], has_forms)
        except Exception:  # That pypdf stumbles says nothing of what PDFium has read.
            return False

    def _attempt(
        self, kind: str, read: Callable[[], None], notes: DocumentBuilder | None = None
    ) -> None:
        """Damage outside the pages costs only the part that it is in."""
        try:
            read()
        except (ExtractionError, MemoryError):
            raise
        except Exception as error:
            # Its own text may hold an address in memory, which would differ from run to run.
            message = f"The PDF's {kind} could not be read ({type(error).__name__})."
            (notes or self._document).unsupported(kind, message)

    def _properties(self) -> None:
        fields = self._document.fields
        info: dict[str, Any] = self._reader.metadata or {}
        for name in _PROPERTIES:
            if text := _string(info.get(f"/{name}")):
                fields[name.lower()] = text
        if language := _string(self._reader.root_object.get("/Lang")):
            fields["language"] = language
        # PDF 2.0 keeps its properties in XMP alone.
        if "title" not in fields and (xmp := self._reader.xmp_metadata):
            if title := _string(next(iter((xmp.dc_title or {}).values()), "")):
                fields["title"] = title
            if author := _string(", ".join(xmp.dc_creator or [])):
                fields.setdefault("author", author)

    def _outline(self) -> None:
        if entries := list(self._entries(self._reader.outline, 1)):
            self._document.fields["outline"] = entries

    def _entries(self, outline: list[Any], level: int) -> Iterator[dict[str, Any]]:
        for entry in outline:
            if isinstance(entry, list):
                yield from self._entries(entry, level + 1)
            elif title := _string(entry.title):
                index = self._reader.get_destination_page_number(entry)
                yield {"title": title, "level": level, "page": None if index is None else index + 1}

    def _form(self) -> None:
        values: dict[str, Any] = {}
        for name, field in (self._reader.get_fields() or {}).items():
            value = field.value
            kind, flags = field.get_inherited("/FT"), field.get_inherited("/Ff")
            if isinstance(value, list):
                values[clean(name)] = [_string(choice) for choice in value]
            elif kind == "/Btn" and value is not None:
                values[clean(name)] = _string(value).removeprefix("/")
            elif not (flags or 0) & PASSWORD_FIELD and (text := _string(value)):
                values[clean(name)] = text
        if values:
            self._document.fields["form"] = values

    def _scripts(self) -> None:
        root: Any = self._reader.root_object
        if "/Names" in root and "/JavaScript" in root["/Names"]:
            self._document.unsupported("macro", "The PDF holds JavaScript.")

    def _attachments(self, pinned_files: list[int]) -> None:
        for file in self._reader.attachment_list:
            self._attempt("attachment", partial(self._attach, file.pdf_object, file.name))
        for number in pinned_files:
            for note in self._annotations(number, "/FileAttachment"):
                self._attempt("attachment", partial(self._attach, note["/FS"], "attachment"))

    def _annotations(self, number: int, kind: str) -> list[Any]:
        """Those of one kind on a page. One that was deleted may have left a null."""
        notes = [note.get_object() for note in self._pages[number - 1].annotations or []]
        return [n for n in notes if isinstance(n, dict) and _string(n.get("/Subtype")) == kind]

    def _attach(self, file: Any, key: str) -> None:
        name = _string(file.get("/UF")) or _string(file.get("/F")) or _string(key)
        streams = file["/EF"]
        stream = streams["/F" if "/F" in streams else "/UF"]
        if (name, id(stream)) in self._attached:  # It may be both listed and pinned to pages.
            return
        self._attached.add((name, id(stream)))
        data = unpacked(stream, self._document.source.limits.max_expanded_size + 1)
        self._document.attach(
            name, stream.get_data() if data is None or "/DecodeParms" in stream else data
        )
        if data is None:
            message = f"The embedded file {name} is damaged, so some of it may be missing."
            self._document.unsupported("attachment", message, code="extraction.corrupt")
            self._document.warn("extraction.corrupt", message)


def has_no_pages(data: bytes) -> bool:
    """Whether a file is sound and says that it has none. PDFium refuses it like a damaged one."""
    try:
        root: Any = PdfReader(io.BytesIO(data), strict=True).root_object
        return bool(root["/Pages"]["/Count"] == 0)
    except Exception:  # PDFium's refusal stands.
        return False


def _shown(widget: Any) -> str:
    kind, flags, value = (widget.get_inherited(key) for key in ("/FT", "/Ff", "/V"))
    if (flags or 0) & (PUSH_BUTTON if kind == "/Btn" else PASSWORD_FIELD):
        return ""
    if kind == "/Btn":
        return "☐" if _string(widget.get("/AS", value)) in ("/Off", "") else "☒"
    # A choice is stored by its code, and shown by its name.
    options = [option.get_object() for option in widget.get_inherited("/Opt") or []]
    names = {_string(o[0]): _string(o[-1]) for o in options if isinstance(o, list) and o}
    values = map(_string, value if isinstance(value, list) else [value])
    return ", ".join(names.get(text, text) for text in values)


def _string(value: Any) -> str:
    value = value.get_object() if hasattr(value, "get_object") else value
    if isinstance(value, StreamObject):  # A long text may be stored as one.
        value = value.get_data()
    if isinstance(value, bytes):  # pypdf also leaves so a string that has one faulty byte.
        value = _decoded(value)
    return clean(str(value)) if isinstance(value, str | int | float) else ""


def _decoded(text: bytes) -> str:
    if text.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE)):
        return text.decode("utf-16", "replace")
    if text.startswith(codecs.BOM_UTF8):
        return text.decode("utf-8-sig", "replace")
    return decode_pdfdocencoding(text.translate(None, _UNDEFINED))


def iso_date(stamp: str) -> str | None:
    """A PDF date such as `D:20240131120000+01'00'` in ISO 8601; one that is not, as it stands."""
    found = _DATE.match(stamp)
    if not found or stamp[found.end() :].strip("0'"):
        return clean(stamp) or None
    year, month, day, hour, minute, second, utc, hours, minutes = found.groups()
    zone = "+00:00" if utc else f"{hours}:{minutes or '00'}" if hours else ""
    text = f"{year}-{month or '01'}-{day or '01'}"
    return f"{text}T{hour}:{minute or '00'}:{second or '00'}{zone}" if hour else text
