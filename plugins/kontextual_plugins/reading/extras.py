"""Libraries that a plain install lacks."""

from collections.abc import Iterator
from contextlib import contextmanager

from kontextual import AdapterUnavailableError


@contextmanager
def formats_extra(what: str) -> Iterator[None]:
    """Put around the import of a library that reads `what`, such as "a 7z archive"."""
    try:
        yield
    except ModuleNotFoundError as error:
        message = f"Reading {what} needs the `formats` extra, whose {error.name} is not installed."
        hint = 'Run `pip install ".[formats]"` in the clone. The next scan then reads the file.'
        raise AdapterUnavailableError("adapter.unavailable", message, hint) from error
