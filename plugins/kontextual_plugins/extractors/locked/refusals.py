"""Why a locked file stays shut. No library's message is passed on, lest it hold a password."""

from kontextual import ExtractionError


def no_password(tried: int) -> ExtractionError:
    listed = ", and none of those listed opens it" if tried else ""
    return ExtractionError("extraction.encrypted", f"The file is protected by a password{listed}.")


def unknown_scheme() -> ExtractionError:
    message = "The file is encrypted in a way that cannot be opened here, or is damaged."
    return ExtractionError("extraction.encrypted", message, "Save a copy without protection.")
