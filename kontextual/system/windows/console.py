"""Ctrl-C and the standard streams."""

import errno
import io
import signal
import sys

assert sys.platform == "win32"

STOP_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGBREAK


def prepare_streams() -> None:
    """A pipe or file would get the old ANSI code page, which lacks most letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            ending = None if stream.isatty() else "\n"
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline=ending)


def is_broken_pipe(error: OSError) -> bool:
    """Windows calls a write to a pipe that nobody reads an invalid argument."""
    return error.errno == errno.EPIPE or (error.errno == errno.EINVAL and not error.filename)
