"""What a PDF says of itself, read with pypdf: properties, outline, form values, attachments."""

import io
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

from pypdf import PdfReader, PdfWriter

from kontextual import DocumentBuilder, ExtractionError
from kontextual_plugins.extractors.pdf.baselines import with_raised_digits
from kontextual_plugins.extractors.pdf.pieces import clean
from kontextual_plugins.extractors.pdf.streams import is_intact

# pypdf logs each flaw that it repairs. What it cannot read is noted in the document.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)

PASSWORD_FIELD = 1 << 13
_PROPERTIES = ("Title", "Author", "Subject", "Keywords")
_DATE = re.compile(r"(?:D:)?(\d{4})(\d\d)?(\d\d)?(\d\d)?(\d\d)?(\d\d)?(?:(Z)|([-+]\d\d)'?(\d\d)?)?")


class Facts:
    """Where pypdf cannot open what liteparse can, the pages are still read."""

    def __init__(self, data: bytes, document: DocumentBuilder) -> None:
        self._data = data
        self._document = document

    @cached_property
    def _reader(self) -> PdfReader:
        # It tries the empty password, which opens a file that only its owner has locked.
        return PdfReader(io.BytesIO(self._data))

    def record(self, result: Any, pinned_files: list[int]) -> None:
        """Fill in the document. `result` is liteparse's; files are pinned to the given pages."""
        document, meta = self._document, result.doc_meta
        found = {
            "creator": clean(result.creator or ""),
            "producer": clean(result.producer or ""),
            "created": iso_date(meta.creation_date or ""),
            "modified": iso_date(meta.mod_date or ""),
            "pages": result.total_pages,
            "encrypted": meta.is_encrypted,
            "signatures": meta.signature_count,
        }
        document.fields.update({key: value for key, value in found.items() if value})
        self._attempt("properties", self._properties)
        self._attempt("outline", self._outline)
        self._attempt("form", self._form)
        self._attempt("scripts", self._scripts)
        self._attempt("attachments", lambda: self._attachments(pinned_files))

    def with_sized_pages(self) -> bytes:
        """The file, or if it is a form whose pages inherit their size, a copy in which they don't.

        To read a form PDFium flattens it, and crops such a page to US Letter as it does.
        """
        copy = io.BytesIO()
        with suppress(Exception):  # liteparse names what is wrong with the file.
            root: Any = self._reader.root_object
            if "/AcroForm" in root and "/MediaBox" in root["/Pages"]:
                PdfWriter(clone_from=self._reader).write(copy)
                return copy.getvalue()
        return self._data

    def page_text(self, number: int) -> str:
        """A second opinion on a page that liteparse got wrong; empty if pypdf has none."""
        try:
            return self._reader.pages[number - 1].extract_text()
        except Exception:  # The page stays as liteparse read it, with its own diagnostic.
            return ""

    def drawn_text(self, number: int) -> str:
        """A page's text with its raised digits; empty if pypdf cannot tell."""
        try:
            return with_raised_digits(self._reader.pages[number - 1])
        except Exception:  # The numbers stay as liteparse read them.
            return ""

    def is_damaged(self, number: int) -> bool:
        """Whether a part of what draws the page is lost."""
        try:
            return not is_intact(self._reader.pages[number - 1])
        except Exception:  # That pypdf stumbles says nothing of what liteparse has read.
            return False

    def _attempt(self, kind: str, read: Callable[[], None]) -> None:
        """Damage outside the pages costs only the part that it is in."""
        try:
            read()
        except (ExtractionError, MemoryError):
            raise
        except Exception as error:
            # Its own text may hold an address in memory, which would differ from run to run.
            message = f"The PDF's {kind} could not be read ({type(error).__name__})."
            self._document.unsupported(kind, message)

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
            if isinstance(value, list):
                values[clean(name)] = [_string(choice) for choice in value]
            elif field.field_type == "/Btn" and value is not None:
                values[clean(name)] = _string(value).removeprefix("/")
            elif not (field.flags or 0) & PASSWORD_FIELD and (text := _string(value)):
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
            for note in self._reader.pages[number - 1].annotations or []:
                if (note := note.get_object()).get("/Subtype") == "/FileAttachment":
                    self._attempt("attachment", partial(self._attach, note["/FS"], "attachment"))

    def _attach(self, file: Any, key: str) -> None:
        name = _string(file.get("/UF")) or _string(file.get("/F")) or _string(key)
        streams = file["/EF"]
        self._document.attach(name, streams["/F" if "/F" in streams else "/UF"].get_data())


def _string(value: Any) -> str:
    value = value.get_object() if hasattr(value, "get_object") else value
    return clean(str(value)) if isinstance(value, str) else ""


def iso_date(stamp: str) -> str | None:
    """A PDF date such as `D:20240131120000+01'00'` in ISO 8601; one that is not, as it stands."""
    found = _DATE.match(stamp)
    if not found or stamp[found.end() :].strip("0'"):
        return clean(stamp) or None
    year, month, day, hour, minute, second, utc, hours, minutes = found.groups()
    zone = "+00:00" if utc else f"{hours}:{minutes or '00'}" if hours else ""
    text = f"{year}-{month or '01'}-{day or '01'}"
    return f"{text}T{hour}:{minute or '00'}:{second or '00'}{zone}" if hour else text
