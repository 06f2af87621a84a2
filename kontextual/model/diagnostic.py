"""What went wrong or deserves notice, and what to do about it."""

from typing import Literal

from msgspec import Struct

Severity = Literal["info", "warning", "error"]

# What to do next, for diagnostics that bring no advice of their own.
HINTS = {
    "source.permission_denied": "Give this user read access; the next scan picks it up.",
    "source.too_large": "Split the file, or raise the limit that the message names.",
    "source.unavailable": "Run the ingest again once the source can be read.",
    "format.unsupported": "Add an extractor for this type, or leave it out with --exclude.",
    "extraction.empty": "Nothing to do if it is meant to be empty; otherwise restore it.",
    "extraction.corrupt": "Open it in the program that made it and save it again, or restore it.",
    "extraction.encrypted": "List its password in --password-file, or save a copy without one.",
    "extraction.timeout": "Raise --timeout, or leave the file out with --exclude.",
    "extraction.crashed": "Leave the file out with --exclude, and tell the extractor's author.",
    "extraction.out_of_memory": "Raise --max-memory, or leave the file out with --exclude.",
    "extraction.needs_ocr": "Ingest with --ocr, or submit the result of an OCR service.",
    "extraction.depth_unsupported": "Add an extractor for this type to read its content.",
    "extraction.encoding_guessed": "If the text looks wrong, set `encoding` in kontextual.toml.",
}


class Diagnostic(Struct, frozen=True):
    """A finding with a stable `code`. `retriable` says that it may pass with nothing changed."""

    code: str
    message: str
    hint: str | None = None
    severity: Severity = "error"
    retriable: bool = False


def diagnose(
    code: str,
    message: str,
    hint: str | None = None,
    severity: Severity = "error",
    retriable: bool = False,
) -> Diagnostic:
    """A diagnostic that carries its code's usual hint unless given a better one."""
    return Diagnostic(code, message, hint or HINTS.get(code), severity, retriable)
