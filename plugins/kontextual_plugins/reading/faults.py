"""Say in a user's words that a library gave up on a file."""

from collections.abc import Iterator
from contextlib import contextmanager

from kontextual import KontextualError


@contextmanager
def failing_as(replacement: Exception) -> Iterator[None]:
    """Libraries meet damage with any kind of error, and those in Rust also with a panic."""
    try:
        yield
    except (KontextualError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:
        raise replacement from error
