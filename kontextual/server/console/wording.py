"""Paths, times and amounts as people read them."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from msgspec import json
from msgspec.structs import asdict

from kontextual.model.diagnostic import valid
from kontextual.model.document import Locator
from kontextual.model.job import Counts
from kontextual.model.options import Options
from kontextual.model.progress import Cursor, Position
from kontextual.model.uri import MEMBER, extension_of, lies_in, to_path

# With one of these, a name could hide its end, or pass for another.
_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_AGES = ((86_400, "day"), (3600, "hour"), (60, "minute"))
_FAMILIES = {
    "page": "pdf xps",
    "text": "doc docx docm odt rtf epub md markdown html htm mhtml txt",
    "grid": "xls xlsx xlsm xlsb ods csv tsv parquet dbf",
    "slides": "ppt pptx odp",
    "mail": "eml msg mbox pst",
}
_FAMILY = {end: family for family, ends in _FAMILIES.items() for end in ends.split()}
_TONES = {
    "good": "succeeded completed ingested",
    "bad": "failed error",
    "warn": "quarantined partially_completed held stale warning",
    "busy": "running queued retried pending",
}
_TONE = {word: tone for tone, words in _TONES.items() for word in words.split()}

_CAUSES = {
    "extraction.bug": "An extractor has a fault",
    "extraction.corrupt": "Damaged",
    "extraction.crashed": "Crashed its worker",
    "extraction.encrypted": "Needs a password",
    "extraction.needs_ocr": "Needs OCR",
    "extraction.timeout": "Took too long",
    "source.permission_denied": "May not be opened",
}


class Places:
    """Names a path from its source's folder on, as all that lies above is the same for each."""

    def __init__(self, roots: Iterable[str], uploads: str) -> None:
        self._roots = list(roots)
        self._uploads = uploads

    def trail(self, uri: str) -> list[tuple[str, str]]:
        """The name and the URI of each step, from the root to the place itself."""
        root = next((root for root in self._roots if lies_in(uri, root)), uri)
        steps = [("Uploads" if root == self._uploads else name_of(root), root)]
        for part in filter(None, uri[len(root) :].removeprefix("!").split("/")):
            root += "!" * uri[len(root) :].startswith(MEMBER) + "/" + part.removesuffix("!")
            steps.append((name_of(root), root))
        return steps

    def name(self, uri: str) -> str:
        return self.trail(uri)[-1][0]

    def short(self, uri: str) -> str:
        return " / ".join(name for name, _ in self.trail(uri))

    def folder(self, uri: str) -> str:
        return " / ".join(name for name, _ in self.trail(uri)[:-1])


def path_of(uri: str) -> str:
    return _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], valid(to_path(uri)))


def name_of(uri: str) -> str:
    return path_of(uri.rstrip("/").rpartition("/")[2]) or "/"


def type_of(uri: str) -> str:
    return extension_of(uri)[1:5]


def family_of(uri: str) -> str:
    return _FAMILY.get(extension_of(uri)[1:], "other")


def tone_of(state: str) -> str:
    return _TONE.get(state, "plain")


def counted(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'s' * (amount != 1)}"


def ago(time: datetime) -> str:
    seconds = (datetime.now(UTC) - time).total_seconds()
    if not -60 < seconds < 7 * 86_400:
        return f"{time.day} {time:%b %Y}"
    ages = (f"{counted(int(seconds // unit), name)} ago" for unit, name in _AGES if seconds >= unit)
    return next(ages, "just now")


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def size(amount: int) -> str:
    power = min(max(amount.bit_length() - 1, 0) // 10, 3)
    return f"{amount / 1024**power:,.1f} {' KMG'[power]}B" if power else counted(amount, "byte")


def place(locator: Locator | None) -> str:
    at = locator or Locator()
    if at.page or at.slide:
        return f"Page {at.page}" if at.page else f"Slide {at.slide}"
    if at.lines and not at.sheet:
        first, last = at.lines
        return f"Line {first}" if first == last else f"Lines {first}–{last}"
    return " ".join(filter(None, [at.sheet, at.cells]))


def tally(counts: Counts) -> str:
    names = "succeeded", "skipped", "failed", "quarantined", "canceled", "moved", "deleted"
    return ", ".join(f"{amount:,} {name}" for name in names if (amount := getattr(counts, name)))


def position(at: Position | None) -> str:
    if isinstance(at, Cursor):
        return f"Cursor {at.token[:40]}" if at.token else "At the end"
    return f"The days before {at.end}" if at else "At the start"


def cause(code: str) -> str:
    """A problem's code as a heading."""
    return _CAUSES.get(code) or code.partition(".")[2].replace("_", " ").capitalize() or code


def unusual(options: Options) -> list[tuple[str, object]]:
    usual = asdict(Options(identity="source-location"))
    return [(name, chosen) for name, chosen in asdict(options).items() if chosen != usual[name]]


def value(field: object, longest: int = 2000) -> str:
    """One of a document's own fields, which may be of any shape and size."""
    if isinstance(field, list | tuple) and all(isinstance(p, dict) and "title" in p for p in field):
        field = [part["title"] for part in field]  # Such as a PDF's outline.
    if isinstance(field, list | tuple) and all(isinstance(part, str) for part in field):
        field = ", ".join(field)
    text = field if isinstance(field, str) else json.encode(field).decode()
    return text if len(text) <= longest else text[:longest] + "…"
