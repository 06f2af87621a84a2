"""Diagnostics for what goes wrong inside a plugin."""

import traceback
from pathlib import Path

import msgspec

from kontextual.model.diagnostic import Diagnostic, diagnose, printable, valid
from kontextual.model.errors import KontextualError
from kontextual.model.extraction import Extraction
from kontextual.plugin.routing import AGAIN, BLOCKED

TRACE_FRAMES = 12  # The innermost that a diagnostic keeps.
_CALLERS = tuple(str(Path(__file__).parents[1] / name) for name in ("workers", "testing"))


def unreadable(error: Exception) -> Extraction:
    """The result of a file whose connector raised this."""
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        gone = diagnose("source.vanished", "It was gone before it was read.", severity="info")
        return Extraction("skipped", AGAIN, diagnostics=(gone,))
    if isinstance(error, PermissionError):
        denied = diagnose("source.permission_denied", "Permission to read it was denied.")
        return Extraction("quarantined", BLOCKED, diagnostics=(denied,))
    if isinstance(error, KontextualError):
        found = error.diagnostic
    else:
        message = f"It could not be read: {printable(getattr(error, 'strerror', 0) or error)}."
        found = diagnose("source.unavailable", message, retriable=isinstance(error, OSError))
    return Extraction("failed", AGAIN if found.retriable else BLOCKED, diagnostics=(found,))


def out_of_memory(limit: int) -> Diagnostic:
    message = f"Reading it took more than {limit // 2**20:,} MiB of memory."
    return diagnose("extraction.out_of_memory", message)


def unexpected(extractor: str, error: BaseException, is_added: bool) -> Diagnostic:
    """The libraries under our own readers meet damage with any exception.

    What is raised in an extractor's own code is a bug, and so is all that a third party's raises:
    they report damage by `ExtractionError`.
    """
    cause = printable(f"{type(error).__name__}: {error}")
    *_, (innermost, _) = traceback.walk_tb(error.__traceback__)
    if is_added or innermost.f_globals.get("__name__", "").startswith("kontextual_plugins."):
        message = f"The {extractor} extractor has a bug. It raised {cause}"
        found = diagnose("extraction.bug", message)
    else:
        found = diagnose(
            "extraction.corrupt", f"The {extractor} extractor could not read it: {cause}"
        )
    return msgspec.structs.replace(found, trace=trace_of(error))


def trace_of(error: BaseException) -> str:
    """Where it was raised, from the plugin's first frame on."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith(_CALLERS)][-TRACE_FRAMES:]
    return valid("".join(traceback.format_list(theirs)))
