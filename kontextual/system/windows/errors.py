"""pywin32 has an error of its own, and the rest of the program expects `OSError`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

assert sys.platform == "win32"

import pywintypes


@contextmanager
def as_os_error(path: object = None) -> Iterator[None]:
    try:
        yield
    except pywintypes.error as error:
        name = None if path is None else str(path)
        raise OSError(0, error.strerror.rstrip("."), name, error.winerror) from error
