"""Ctrl-C and the standard streams."""

import ctypes
import errno
import io
import signal
import sys
from ctypes import wintypes

assert sys.platform == "win32"

import msvcrt

STOP_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGBREAK


def prepare_streams() -> None:
    """A pipe or file would get the old ANSI code page, which lacks most letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            ending = None if stream.isatty() else "\n"
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline=ending)


def can_ask() -> bool:
    """Whether a person could type an answer. `isatty` is also true of `NUL`."""
    handle, mode = wintypes.HANDLE(msvcrt.get_osfhandle(0)), wintypes.DWORD()
    return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(mode)))


def is_broken_pipe(error: OSError) -> bool:
    """Windows calls a write to a pipe that nobody reads an invalid argument."""
    return error.errno == errno.EPIPE or (error.errno == errno.EINVAL and not error.filename)
