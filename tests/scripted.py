"""An extractor for `.act` files, each of which says how it is to behave."""

import ctypes
import os
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from msgspec.structs import replace

from kontextual import DocumentBuilder, ExtractionError, ExtractorInfo, hookimpl

SPOILERS = {
    "blank": lambda d: replace(d, text="", blocks=()),
    "no-checksum": lambda d: replace(d, source=None),
    "wrong-checksum": lambda d: replace(d, source=replace(d.source, sha256="0" * 64)),
    "no-extractor": lambda d: replace(d, extractor=replace(d.extractor, name="")),
    "wrong-span": lambda d: replace(d, text="x"),
    "wrong-field": lambda d: replace(d, depth="bottomless"),
    "wrong-type": lambda d: d.text,
    "unsure": lambda d: replace(d, confidence=0.1),
}


def hang():
    """In C, and holding the interpreter's lock."""
    if sys.platform == "win32":
        ctypes.PyDLL("kernel32").Sleep(3_600_000)
    else:
        ctypes.PyDLL(None).sleep(3600)


def segfault():
    """On Windows ctypes would catch the fault, so a thread starts at an address with no code."""
    if sys.platform == "win32":
        ctypes.windll.kernel32.CreateThread(None, 0, 8, None, 0, None)
        hang()
    ctypes.string_at(0)


def append(log, line):
    """Windows appends by a seek and a write, so two workers must take turns, or a line is lost."""
    with ExitStack() as stack:
        if sys.platform == "win32":
            import win32event

            turn = win32event.CreateMutex(None, False, "kontextual-scripted-log")
            win32event.WaitForSingleObject(turn, win32event.INFINITE)
            stack.callback(win32event.ReleaseMutex, turn)
        with log.open("a") as file:
            file.write(line + "\n")


class Scripted:
    info = ExtractorInfo(
        name="scripted",
        version=os.environ.get("SCRIPTED_VERSION", "1"),
        media_types=("text/x-act",),
        extensions=(".act",),
    )

    def extract(self, source):
        text = source.text()
        verb, _, argument = text.partition(" ")
        log = Path(os.environ["SCRIPTED_LOG"])
        append(log, text)
        if verb in ("hang", "wait"):
            log.with_name(f"{verb}.{os.getpid()}.pid").touch()
        if verb == "hang":
            hang()
        elif verb == "wait":
            while not log.with_name(argument.split()[0]).exists():
                time.sleep(0.01)
        elif verb == "sleep":
            time.sleep(float(argument))
        elif verb == "segfault":
            segfault()
        elif verb == "exit":
            sys.exit(7)
        elif verb == "hog":
            heap = []
            while True:
                heap.append(b"x" * 10_000_000)
        elif verb == "shout":
            print("noise " * 100_000)
        elif verb == "corrupt":
            raise ExtractionError("extraction.corrupt", "It says so itself.")
        elif verb == "flaky" and log.read_text().splitlines().count(text) <= int(argument):
            raise ConnectionError("The service is away")
        document = DocumentBuilder(source, self.info)
        document.paragraph(text + source.options.get("suffix", ""))
        return SPOILERS.get(verb, lambda whole: whole)(document.build())


@hookimpl
def kontextual_extractors():
    return [Scripted()]
