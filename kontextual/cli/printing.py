"""Print for people and for programs. Users' text is never taken for markup or terminal codes."""

import io
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Any, BinaryIO, cast

from msgspec import json

from kontextual.model.diagnostic import Diagnostic, valid
from kontextual.model.uri import to_path

if TYPE_CHECKING:
    from kontextual.model.document import Locator

WANTS_JSON = "kontextual.json"
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def escaped(text: str, keep: str = "") -> str:
    return _CONTROL.sub(lambda m: m[0] if m[0] in keep else ascii(m[0])[1:-1], text)


def say(line: str = "") -> None:
    print(escaped(line))


def note(line: str) -> None:
    print(escaped(line), file=sys.stderr, flush=True)


def say_text(text: str) -> None:
    """A document's text. A file or a pipe gets it exactly, in UTF-8."""
    text = text if text.endswith("\n") or not text else text + "\n"
    sys.stdout.flush()
    sys.stdout.buffer.write((escaped(text, "\n\t") if sys.stdout.isatty() else text).encode())


class _JsonTerminal(io.RawIOBase):
    """JSON escapes the first 32 control characters, but a terminal obeys the others too."""

    def write(self, lines: Any) -> int:
        text = _CONTROL.sub(
            lambda m: "\n" if m[0] == "\n" else f"\\u{ord(m[0]):04x}", lines.decode()
        )
        sys.stdout.buffer.write(text.encode())
        return len(lines)


def json_output() -> BinaryIO:
    return cast(BinaryIO, _JsonTerminal()) if sys.stdout.isatty() else sys.stdout.buffer


def emit(value: object) -> None:
    emit_all([value])


def emit_all(values: Iterable[object]) -> None:
    write_lines(json_output(), values)


def write_lines(file: BinaryIO, values: Iterable[object]) -> None:
    file.writelines(json.encode(value) + b"\n" for value in values)


def tell(found: Diagnostic, prefix: str = "", write: Callable[[str], None] = note) -> None:
    write(f"{prefix}{found.message} [{found.code}]")
    if found.hint:
        write(" " * (len(prefix) - len(prefix.lstrip())) + found.hint)


def trace(found: Diagnostic, write: Callable[[str], None] = note) -> None:
    for line in ["Raised at:", *found.trace.splitlines()] if found.trace else ():
        write(line)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns. The last is not padded, so it may be of any length."""
    lines = [header, *([escaped(str(cell)) for cell in row] for row in rows)]
    widths = [max(len(line[i]) for line in lines) for i in range(len(header) - 1)]
    for line in lines:
        print("  ".join([*map(str.ljust, line, widths), line[-1]]).rstrip())


def facts(pairs: Iterable[tuple[str, object]]) -> None:
    for label, value in pairs:
        if value:
            say(f"{label + ':' if label else '':<14}{value}")


def shown(uri: str) -> str:
    """A path as the user would type it from here."""
    return valid(to_path(uri).removeprefix(os.path.join(os.getcwd(), "")))


def when(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S}"


def counted(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'s' * (amount != 1)}"


def place(locator: "Locator | None") -> str:
    if not locator:
        return ""
    first, last = locator.lines or (0, 0)
    parts = [
        locator.page and f"page {locator.page}",
        locator.slide and f"slide {locator.slide}",
        locator.sheet and f"sheet {locator.sheet}",
        locator.cells,
        first and (f"line {first}" if first == last else f"lines {first}-{last}"),
    ]
    return " ".join(part for part in parts if part)


@contextmanager
def progress_bar(label: str = "Reading") -> Iterator[Callable[[int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    console = Console(stderr=True)
    with progress.Progress(label, *columns, console=console, transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
