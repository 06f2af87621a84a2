"""Ctrl-C and the standard streams."""

import io
import signal
import sys

STOP_SIGNALS = signal.SIGINT, signal.SIGTERM


def prepare_streams() -> None:
    """What the locale's encoding lacks is escaped."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def can_ask() -> bool:
    """Whether a person could type an answer."""
    return sys.stdin is not None and sys.stdin.isatty()  # None if it was closed.


def is_broken_pipe(error: OSError) -> bool:
    return isinstance(error, BrokenPipeError)
