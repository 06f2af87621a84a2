"""The errors of fsspec's drivers, as the ones that a connector may raise."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager

from kontextual import ExtractionError, KontextualError

# A server may redirect to a signed URL, which the driver's error then quotes.
_QUERY = re.compile(r"(https?://[^\s?]*)\?\S*[^\s'\"]")


@contextmanager
def as_os_errors() -> Iterator[None]:
    """Drivers raise their own errors, and some call any failure a missing file."""
    try:
        yield
    except KontextualError:
        raise
    except Exception as error:
        from ftplib import error_perm

        cause = error.__cause__ or error
        if "InvalidObjectState" in str(getattr(cause, "response", "")):
            message = "It is archived, and cannot be read until it is restored."
            hint = "Restore it in the store; the next scan picks it up."
            raise ExtractionError("source.archived", message, hint) from error
        status, said = getattr(cause, "status", None), _QUERY.sub(r"\1", str(cause))
        if status in (401, 403) or isinstance(cause, error_perm):
            raise PermissionError(errno.EACCES, said) from error
        if status in (404, 410):
            raise FileNotFoundError(errno.ENOENT, said) from error
        if isinstance(error, OSError) and not type(cause).__module__.startswith("aiohttp"):
            raise
        raise ConnectionError(errno.EIO, f"{type(cause).__name__}: {said}") from error
