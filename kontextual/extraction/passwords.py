"""The user's file of passwords, one on each line."""

import os
import stat

from kontextual.extraction.source import Source
from kontextual.model.errors import KontextualError


def read_passwords(path: str | None) -> list[str]:
    """Spaces belong to a password, so only empty lines are left out."""
    if not path:
        return []
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):  # Each worker reads it, which a pipe forbids.
            raise OSError(0, "It is not a plain file")
        with open(path, "rb") as file:
            text = Source(file.read(), "text/plain").text()
    except (OSError, KontextualError) as error:
        cause = getattr(error, "strerror", "It is not text")
        message = f"The password file {path} cannot be read: {cause}."
        hint = "--password-file takes a text file with one password on each line."
        raise KontextualError("config.invalid", message, hint) from None
    return [line for line in text.replace("\r\n", "\n").split("\n") if line]


def edition_of(path: str | None) -> tuple[int, int] | None:
    """What changes when the list does. A digest would let a reader of the ledger test guesses."""
    try:
        status = os.stat(path or "")
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns
