"""What went wrong or deserves notice, and what to do about it."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr

Severity = Literal["info", "warning", "error"]

# What to do next, for diagnostics that bring no advice of their own.
HINTS = {
    "source.permission_denied": "Give this user read access; the next scan picks it up.",
    "source.too_large": "Split the file, or raise the limit that the message names.",
    "source.unavailable": "Run the ingest again once the source can be read.",
    "source.changed": "Ingest again, and ask for the newest version.",
    "format.unsupported": "Add an extractor for this type, or leave it out with --exclude.",
    "extraction.empty": "Nothing to do if it is meant to be empty; otherwise restore it.",
    "extraction.corrupt": "Open it in the program that made it and save it again, or restore it.",
    "extraction.bug": "Tell its author. `kontextual explain PATH` shows where it was raised.",
    "extraction.encrypted": "List its password in --password-file, or save a copy without one.",
    "extraction.timeout": "Raise --timeout, or leave the file out with --exclude.",
    "extraction.crashed": "Leave the file out with --exclude, and tell the extractor's author.",
    "extraction.out_of_memory": "Raise --max-memory, or leave the file out with --exclude.",
    "extraction.needs_ocr": "Ingest with --ocr, or submit the result of an OCR service.",
    "extraction.depth_unsupported": "Add the flag that it names, if any, or an extractor for it.",
    "extraction.encoding_guessed": "If the text looks wrong, set `encoding` in kontextual.toml.",
}


class Diagnostic(Struct, frozen=True):
    """A finding with a stable `code`. `retriable` says that it may pass with nothing changed.

    `trace` is the traceback of an exception that a plugin was not meant to raise.
    """

    code: str
    message: str
    hint: str | None = None
    severity: Severity = "error"
    retriable: bool = False
    trace: str | None = None

    def __post_init__(self) -> None:
        for name in ("message", "hint", "trace"):
            if isinstance(text := getattr(self, name), str) and not text.isascii():
                force_setattr(self, name, valid(text))


def valid(text: str) -> str:
    """Text that can be stored and printed. Bytes of a name that is not UTF-8 become `\\xe4`."""
    try:
        return text.encode(errors="surrogateescape").decode(errors="backslashreplace")
    except UnicodeError:
        return text.encode(errors="backslashreplace").decode()


def printable(text: object) -> str:
    """An exception or message as one bounded line of valid text."""
    return " ".join(valid(str(text)).split())[:1000]


def diagnose(
    code: str,
    message: str,
    hint: str | None = None,
    severity: Severity = "error",
    retriable: bool = False,
) -> Diagnostic:
    """A diagnostic that carries its code's usual hint unless given a better one."""
    return Diagnostic(code, message, hint or HINTS.get(code), severity, retriable)
