"""Get the file out of an embedded object, whichever format holds the object."""

import posixpath

from kontextual import ExtractionError
from kontextual_plugins.reading.compound import write_storage
from kontextual_plugins.reading.content import Embedded, Item, unread_object
from kontextual_plugins.reading.ole import OLE_SIGNATURE, Container, u32

# An object that has one of these streams is itself a file of that kind.
_OWN_STREAMS = {
    "WordDocument": ".doc",
    "Workbook": ".xls",
    "Book": ".xls",
    "PowerPoint Document": ".ppt",
    "VisioDocument": ".vsd",
    "__properties_version1.0": ".msg",
}
_WRAPPING_STREAMS = ("Package", "package_stream", "CONTENTS")
_PROGRAMS = {"Word": ".docx", "Excel": ".xlsx", "PowerPoint": ".pptx", "Visio": ".vsdx"}
_NATIVE = "\x01Ole10Native"


def embedded_file(name: str, data: bytes, program: str = "") -> Item:
    """An object that is stored as bytes: a file, or an OLE file around one."""
    stem, extension = posixpath.splitext(name)
    if extension.lower() not in ("", ".bin") or not data.startswith(OLE_SIGNATURE):
        return Embedded(name, data) if data else unread_object(program)
    try:
        return embedded_object(Container(data), "", stem, program)
    except ExtractionError:  # A damaged object costs only itself.
        return unread_object(program)


def embedded_object(container: Container, folder: str, stem: str, program: str = "") -> Item:
    """An object that is a folder, such as `ObjectPool/_12/`, in an OLE file.

    The member is named `stem` and an extension, unless it has a name of its own. What only the
    object's own program could read is unread.
    """
    program = program or _program(container.stream(f"{folder}\x01CompObj"))
    for stream, extension in _OWN_STREAMS.items():
        if container.has(folder + stream):
            data = write_storage(container.storage(folder)) if folder else container.data
            return Embedded(stem + extension, data)
    for stream in _WRAPPING_STREAMS:
        data = container.stream(folder + stream)
        if data.startswith(b"%PDF"):
            return Embedded(f"{stem}.pdf", data)
        if data.startswith(b"PK"):
            return Embedded(stem + _PROGRAMS.get(program.partition(".")[0], ""), data)
    return native_object(container.stream(folder + _NATIVE)[4:], stem, program)


def native_object(data: bytes, stem: str, program: str) -> Item:
    """The bytes that a program from before OLE 2 stored, as the Packager still does."""
    if not program.lower().startswith("package"):
        return unread_object(program)
    # A file that was dragged in: its label, two paths from the author's computer, its bytes.
    label, _, rest = data[2:].partition(b"\0")
    path, _, rest = rest.partition(b"\0")
    start = 8 + u32(rest, 4) + 4
    size = u32(rest, start - 4)
    if start + size > len(rest):
        return unread_object(program)
    name = (label or path).decode("cp1252", "replace").rpartition("\\")[2]
    return Embedded(name or stem, rest[start : start + size])


def _program(description: bytes) -> str:
    """The third string of a CompObj stream. The second may be a number in place of a string."""
    offset = 32 + u32(description, 28)
    size = u32(description, offset)
    offset += 8 if size >= 0xFFFFFFFE else 4 + size
    return description[offset + 4 :][: u32(description, offset)].rstrip(b"\0").decode("latin-1")
