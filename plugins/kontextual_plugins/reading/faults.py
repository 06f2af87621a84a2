"""Say in a user's words that a library gave up on a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_tb

from kontextual import KontextualError


@contextmanager
def failing_as(replacement: Exception) -> Iterator[None]:
    """Libraries meet damage with any kind of error, and those in Rust also with a panic."""
    try:
        yield
    except (KontextualError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:
        if _is_ours(error):
            raise
        raise replacement from error


def _is_ours(error: BaseException) -> bool:
    """A name that our own code misses is no fault of the file, but ours or a library's upgrade."""
    *_, (frame, _) = walk_tb(error.__traceback__)
    in_our_code = frame.f_globals.get("__name__", "").startswith("kontextual")
    return in_our_code and isinstance(error, AttributeError | NameError)
